#include "admin/admin.hpp"

#include <fcntl.h>
#include <sysexits.h>
#include <unistd.h>

#include "common/base/log.hpp"
#include "common/base/random.hpp"
#include "common/control/call.hpp"
#include "delayq/protocol/mta_queue.hpp"
#include "delayq/protocol/requests.hpp"
#include "history/record_search.hpp"
#include "limiter/service/key_requests.hpp"

namespace mailweir {

namespace {

// Returns the entry's number with it, or 0 and the new entry.
std::pair<std::int64_t, AuditEntry> entry_to_continue(const StateDir& state, AuditEntry fresh, const std::string& id) {
    if (id.empty()) return {0, std::move(fresh)};
    try {
        const RecordQuery query{.since = fresh.time - std::chrono::days(1), .audit_id = id};
        for (const FoundRecord& found : find_records(state, {RecordFile::audit, query, {.most = 1}}).records)
            if (auto entry = unpack<AuditEntry>(found.record);
                pack(entry.actor) == pack(fresh.actor) && entry.action == fresh.action && entry.target == fresh.target)
                return {found.number, std::move(entry)};
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): writing the new entry tells of it
    }
    return {0, std::move(fresh)};
}

}  // namespace

void Admin::audited(const std::string& action, const std::string& target, const std::function<std::string()>& work,
                    Audit need) const {
    audited_in_slices(action, target, "", [&](AuditEntry& entry) { entry.result = work(); }, need);
}

void Admin::audited_in_slices(const std::string& action, const std::string& target, const std::string& continued,
                              const std::function<void(AuditEntry&)>& work, Audit need) const {
    constexpr std::size_t max_text = 2000;
    constexpr std::size_t id_length = 12;
    std::int64_t number = 0;
    AuditEntry entry;
    std::tie(number, entry) = entry_to_continue(
        state_, {system_now(), actor_, action, target.substr(0, max_text), "begun", random_token(id_length)},
        continued);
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
        work(entry);
        entry.result = entry.result.substr(0, max_text);
    } catch (const std::exception& error) {
        const std::string so_far = entry.messages == 0 ? "" : " after " + counted(entry.messages, "message");
        entry.result = ("failed" + so_far + ": " + error.what()).substr(0, max_text);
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
    std::vector<std::string> of_rules;
    for (const std::string& reading : readings) {
        try {
            const auto is_in_use = [&](const Usage& row) {
                return per_of(row.counter.key) == per_of(reading) && (row.used > 0 || row.waiting || row.frozen);
            };
            if (std::ranges::any_of(call(milter, AskUsage{reading}).rows, is_in_use)) return reading;
            of_rules.push_back(reading);
        } catch (const Failure& failure) {
            if (failure.exit_code() != EX_USAGE) throw;  // no rule counts such keys
        }
    }
    return of_rules.empty() ? readings.front() : of_rules.front();
}

std::vector<std::string> Admin::warnings_on_mta_queue(std::string_view key) const {
    try {
        if (ControlClient milter = milter_client(); actor_.scope.is_whole_site() && !call(milter, AskHasMtaHelper()))
            return {without_mta_helper(key.substr(key.rfind(':') + 1))};
    } catch (const Failure& failure) {
        if (!failure.is_outage()) throw;
    }
    return {};
}

void Admin::let_sidecar_follow() const {
    constexpr Duration timeout = std::chrono::seconds(5);
    Nodes& site = nodes();
    // A node that does not answer catches up when it runs again.
    if (const std::vector<Node> others = site.others(); !others.empty()) {
        site.ask(std::array{site.self()}, NodePart::milter, ExchangeDirectives(), timeout);
        site.ask(others, NodePart::milter, ExchangeDirectives(), timeout);
    }
    site.ask(site.all(), NodePart::delayq, AskRescan(), timeout);
}

}  // namespace mailweir
