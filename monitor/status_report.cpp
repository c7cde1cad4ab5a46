#include "monitor/status_report.hpp"

#include <thread>

#include "common/control/call.hpp"

namespace mailweir {
namespace {

using namespace std::chrono_literals;

// With both processes hung, a scrape still ends within Prometheus's default of 10 s.
constexpr Duration answer_timeout = 3s;

template <class Request>
ProcessStatus<typename Request::Reply> ask_process(const std::string& process, const Path& socket,
                                                   const Request& request) {
    try {
        ControlClient peer(process, socket, answer_timeout);
        return {.status = call(peer, request)};
    } catch (const Failure& failure) {
        if (failure.exit_code() == EX_NOPERM) throw;
        return {.trouble = failure.what()};
    }
}

ProcessStatus<SidecarStatus> ask_sidecar(const StateDir& state, std::optional<Duration> max_age) {
    return ask_process("delayq", state.delayq_control(), AskSidecarStatus{max_age});
}

StatusReport with_milter_status(const StateDir& state, ProcessStatus<SidecarStatus> sidecar) {
    return {ask_process("milter", state.milter_control(), AskMilterStatus()), std::move(sidecar), system_now()};
}

}  // namespace

StatusReport quick_status_report(const StateDir& state) {
    return with_milter_status(state, ask_sidecar(state, 1min));
}

StatusReport fresh_status_report(const StateDir& state) {
    const auto deadline = std::chrono::steady_clock::now() + answer_timeout;
    ProcessStatus<SidecarStatus> sidecar = ask_sidecar(state, 0s);
    while (sidecar.status && std::ranges::any_of(sidecar.status->relays, &RelayStatus::connecting) &&
           std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(20ms);
        sidecar = ask_sidecar(state, std::nullopt);
    }
    return with_milter_status(state, std::move(sidecar));
}

}  // namespace mailweir
