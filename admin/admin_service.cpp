#include <thread>

#include "admin/json/json.hpp"
#include "cli/reload.hpp"
#include "common/base/text.hpp"
#include "common/control/call.hpp"
#include "common/control/reload_request.hpp"
#include "config/config.hpp"
#include "delayq/protocol/requests.hpp"

namespace mailweir {
namespace {

constexpr Duration reload_timeout = std::chrono::minutes(1);

template <class Request>
std::optional<typename Request::Reply> call_if_running(ControlPeer& peer, const Request& request) {
    try {
        return call(peer, request);
    } catch (const Failure& failure) {
        if (failure.exit_code() == EX_UNAVAILABLE) return std::nullopt;
        throw;
    }
}

StateDir state_dir_of_valid(const Path& file) {
    try {
        return read_config(file).state;
    } catch (const Failure& failure) {
        throw Failure(failure.exit_code(),
                      fmt::format("{} (not reloaded: the old config stays in force)", failure.what()));
    }
}

std::uint64_t stranded_after_review(ControlPeer& sidecar) {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(20)))
        if (const RescanProgress progress = call(sidecar, AskRescan()); !progress.running) return progress.stranded;
}

}  // namespace

void reload_config(const Path& file, bool json) {
    const StateDir state = state_dir_of_valid(file);
    ControlClient sidecar("delayq", state.delayq_control(), reload_timeout);
    ControlClient milter("milter", state.milter_control(), reload_timeout);
    const auto before = call_if_running(sidecar, AskRescan());

    std::vector<std::string> reloaded;
    std::vector<std::string> warnings;
    // The sidecar goes first, so that it knows a new relay before any mail is held for it.
    for (const auto& [name, peer] : {std::pair{"delayq", &sidecar}, {"milter", &milter}}) {
        const auto reply = call_if_running(*peer, Reload());
        if (reply) reloaded.emplace_back(name);
        for (const std::string& warning : reply.value_or(std::vector{fmt::format("{} is not running", name)}))
            warnings.push_back(warning);
    }
    if (reloaded.empty())
        throw Failure(EX_UNAVAILABLE, "mailweir is not running with state_dir " + state.root().native());
    const std::uint64_t stranded = before ? stranded_after_review(sidecar) - before->stranded : 0;

    if (json) return print_json({{"reloaded", reloaded}, {"became_manual", stranded}, {"warnings", warnings}});
    for (const std::string& warning : warnings) fmt::print(stderr, "mailweir: warning: {}\n", printable(warning));
    fmt::print("Reloaded {}.\n", fmt::join(reloaded, " and "));
    if (stranded > 0)
        fmt::print(
            "{} became manual: the rule or relay is gone, or the mail can no longer fit. See: mailweir queue list\n",
            counted(stranded, "held message"));
}

}  // namespace mailweir
