#include "admin/admin.hpp"

#include <fcntl.h>
#include <sysexits.h>
#include <unistd.h>

#include "common/base/log.hpp"
#include "common/control/call.hpp"
#include "delayq/protocol/mta_queue.hpp"
#include "delayq/protocol/requests.hpp"
#include "history/event_file.hpp"
#include "limiter/service/key_requests.hpp"

namespace mailweir {

void Admin::audited(const std::string& action, const std::string& target, const std::function<std::string()>& work,
                    Audit need) const {
    constexpr std::size_t max_text = 2000;
    AuditEntry entry{system_now(), actor_, action, target.substr(0, max_text), "begun"};
    std::int64_t number = 0;
    const auto write = [&] {
        const AsOwnerOf owner(state_);
        try {
            if (need == Audit::if_possible && ::faccessat(AT_FDCWD, state_.root().c_str(), W_OK, AT_EACCESS) != 0)
                return;  // the command says why
            EventFile file(state_.audit(), Database::Sync::on_commit);
            if (number == 0)
                number = file.add(entry.time, pack(actor_.scope), pack(entry));
            else
                file.replace(number, pack(entry));
        } catch (const std::runtime_error& error) {
            if (need == Audit::required && number == 0)
                throw Failure(EX_IOERR, std::string("that must be audited, and cannot be: ") + error.what());
            Log("admin").warning("not_audited",
                                 {{"command", action}, {"operator", actor_.name}, {"reason", error.what()}});
        }
    };
    write();
    try {
        entry.result = work().substr(0, max_text);
    } catch (const std::exception& error) {
        entry.result = ("failed: " + std::string(error.what())).substr(0, max_text);
        write();
        throw;
    }
    write();
}

void Admin::require_whole_site() const {
    if (!actor_.scope.is_whole_site())
        throw Failure(EX_NOPERM, "that is of the whole site, and you have only some domains");
}

std::string Admin::key_in_scope(const std::string& typed) const {
    if (actor_.scope.has_typed(typed)) return typed;
    std::vector<std::string> readings;
    for (const char* kind : {"user:", "sender:", "user_domain:", "sender_domain:"})
        if (per_of(typed).empty() && actor_.scope.has_typed(kind + typed)) readings.push_back(kind + typed);
    if (readings.empty()) throw Failure(EX_NOPERM, in_quotes(typed) + " is not a login or a sender of your domains");
    ControlClient milter = milter_client();
    for (const std::string& reading : readings) {
        try {
            call(milter, AskUsage{reading});
            return reading;
        } catch (const Failure& failure) {
            if (failure.exit_code() != EX_USAGE) throw;  // no rule counts such keys
        }
    }
    return readings.front();
}

std::vector<std::string> Admin::warnings_on_mta_queue(std::string_view key) const {
    try {
        if (ControlClient milter = milter_client(); actor_.scope.is_whole_site() && !call(milter, AskHasMtaHelper()))
            return {without_mta_helper(key.substr(key.rfind(':') + 1))};
    } catch (const Failure& failure) {
        if (failure.exit_code() != EX_UNAVAILABLE && failure.exit_code() != EX_TEMPFAIL) throw;
    }
    return {};
}

void Admin::let_sidecar_follow() const {
    try {
        ControlClient sidecar("delayq", state_.delayq_control(), std::chrono::seconds(5));
        call(sidecar, AskRescan());
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): it catches up when it runs again
    }
}

}  // namespace mailweir
