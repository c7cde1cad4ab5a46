#include "admin/keys/usage_rows.hpp"

#include "admin/keys/key_support.hpp"
#include "limiter/service/foreign_use.hpp"
#include "milter/session/status.hpp"

namespace mailweir {

void complete(Nodes& nodes, ControlPeer& milter, std::vector<Usage>& rows) {
    if (rows.empty()) return;
    const std::vector<FullKey> full_keys = call(milter, AskMilterStatus()).full_keys;
    std::set<std::string> keys;
    for (const Usage& row : rows) keys.insert(row.counter.key);
    const AskHeldCounts::Reply counts = held_counts(nodes, keys);
    for (Usage& row : rows) {
        if (const auto count = counts.find(row.counter.key); count != counts.end()) row.held = count->second;
        row.counter.key = key_as_typed(row.counter.key);
        const auto full = std::ranges::find(full_keys, row.counter.key, &FullKey::key);
        if (full != full_keys.end() && row.queue_full.empty()) row.queue_full = full->reason;
    }
}

std::vector<std::string> keys_matching(ControlPeer& milter, const std::vector<std::string>& patterns,
                                       PageBudget* budget) {
    const auto has_room = [&] { return budget == nullptr || !budget->is_spent(); };
    std::vector<std::string> keys;
    for (const std::string& pattern : patterns) {
        AskCounters request{pattern};
        for (bool more = true; more && has_room(); more = request.cursor != 0) {
            const CounterMatches page = call(milter, request);
            std::set<std::string> of_page;
            for (auto row = page.rows.begin(); row != page.rows.end() && has_room(); ++row) {
                of_page.insert(row->counter.key);
                if (budget != nullptr) budget->spend(pack(*row));
            }
            keys.insert(keys.end(), of_page.begin(), of_page.end());
            request.cursor = page.next;
        }
    }
    std::ranges::sort(keys);
    keys.erase(std::ranges::unique(keys).begin(), keys.end());
    return keys;
}

void visit_counters(ControlPeer& milter, std::span<const std::string> keys,
                    const std::function<bool(std::vector<Usage>)>& on_page) {
    constexpr std::size_t keys_in_page = 500;
    while (!keys.empty()) {
        const auto some = keys.first(std::min(keys_in_page, keys.size()));
        if (!on_page(call(milter, AskCountersOfKeys{{some.begin(), some.end()}}))) return;
        keys = keys.subspan(some.size());
    }
}

bool is_of_known_key(const Usage& row) {
    return row.used > 0 || row.waiting || row.frozen || row.held > 0U || row.correspondents > 0U ||
           row.period == "message" || row.limit_from.starts_with("source:") || row.backed_off_from;
}

bool keep_in_scope(std::vector<Usage>& rows, const Scope& scope, ControlPeer& milter) {
    if (scope.is_whole_site()) return false;
    std::erase_if(rows, [&](const Usage& row) { return !scope.has_typed(row.counter.key); });
    AskForeignUse request;
    for (Usage& row : rows) {
        if (!may_see_all_mail_of(row.counter.key, scope)) row.held.reset();
        if (is_open_to_any_login(per_of(row.counter.key))) request.counters.insert(row.counter);
        std::erase_if(row.used_by, [&](const KeyUser& user) { return !scope.has_typed(user.owner); });
        if (!row.queue_full.empty()) row.queue_full = "the queue has no room for it";
    }
    if (request.counters.empty()) return false;
    const std::set<CounterId> foreign = call(milter, request);
    return std::erase_if(rows, [&](const Usage& row) { return foreign.contains(row.counter); }) > 0;
}

}  // namespace mailweir
