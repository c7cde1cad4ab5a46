#include "limiter/service/key_users.hpp"

#include "limiter/model/key_pattern.hpp"

namespace mailweir {
namespace {

bool has_kind(const Rule& rule, KeyField::Kind kind) {
    return std::ranges::count(rule.per, kind, &KeyField::kind) > 0;
}

// Returns the rules and keys that the verdict has charged or holds mail for, each with those recipients.
std::map<CounterId, RecipientSet> recipients_by_key(const Verdict& verdict, const auto& is_wanted) {
    std::map<CounterId, RecipientSet> by_key;
    const auto add = [&](const CounterId& counter, const RecipientSet& recipients) {
        if (counter.key.empty() || !is_wanted(counter)) return;
        RecipientSet& all = by_key[counter.of_rule()];
        all = joined(all, recipients);
    };
    for (const Receipt& receipt : verdict.receipts) add(receipt.charge.counter, receipt.recipients);
    for (const DryRun& dry_run : verdict.dry_runs) add(dry_run.counter, dry_run.recipients);
    for (const HeldRecipients& held : verdict.held)
        for (const Hold& hold : held.holds) add({hold.rule, hold.key}, held.recipients);
    return by_key;
}

}  // namespace

void KeyUsers::note(const Rules& rules, const Verdict& verdict, const Message& message, const std::string& script,
                    TimePoint now) {
    const auto is_shared = [&](const Rule& rule) {
        return rule.has_counters() && !has_kind(rule, KeyField::Kind::user) &&
               (!has_kind(rule, KeyField::Kind::sender) || !message.user.empty() || !script.empty());
    };
    if (std::ranges::none_of(rules.list, is_shared)) return;
    const auto by_key = recipients_by_key(verdict, [&](const CounterId& counter) {
        const Rule* rule = rules.find(counter.rule_name());
        return rule != nullptr && is_shared(*rule);
    });
    if (by_key.empty()) return;
    const Name name(owner_of(message, rules.addresses), script);
    const std::scoped_lock lock(mutex_);
    for (const auto& [counter, recipients] : by_key)
        add(*rules.find(counter.rule), counter, name, recipients.size(), now);
}

void KeyUsers::add(const Rule& rule, const CounterId& counter, const Name& name, std::uint64_t recipients,
                   TimePoint now) {
    constexpr std::size_t max_keys = 4000;
    if (by_counter_.size() >= max_keys) make_room();
    OfKey& of_key = by_counter_[counter];
    of_key.recipients += recipients;
    std::erase_if(of_key.slots, [&](const Slot& slot) { return slot.lapses <= now; });
    if (of_key.slots.empty() || of_key.slots.back().closes <= now) {
        const WindowShape window = rule.window_at(now);
        of_key.slots.push_back({now + window.length / 8, window.lapse_of(window.date_of_charge(now))});
    }
    of_key.slots.back().users.add(name, recipients);
}

// The half that has had least mail goes. The others' figures are halved, so that a key that was busy once goes in time.
void KeyUsers::make_room() {
    std::vector<std::uint64_t> figures;
    figures.reserve(by_counter_.size());
    for (const auto& [counter, of_key] : by_counter_) figures.push_back(of_key.recipients);
    const auto median = figures.begin() + std::ssize(figures) / 2;
    std::ranges::nth_element(figures, median);
    std::erase_if(by_counter_, [&](const auto& named) { return named.second.recipients <= *median; });
    for (auto& [counter, of_key] : by_counter_) of_key.recipients /= 2;
}

void KeyUsers::complete(std::vector<Usage>& rows, TimePoint now) const {
    constexpr std::size_t most_named = 3;
    const std::scoped_lock lock(mutex_);
    for (Usage& row : rows) {
        const auto found = by_counter_.find(row.counter);
        if (found == by_counter_.end()) continue;
        std::map<Name, std::uint64_t> sums;
        for (const Slot& slot : found->second.slots)
            if (slot.lapses > now) slot.users.add_to(sums);
        for (const auto& [name, recipients] : largest_of(sums, most_named))
            row.used_by.push_back({key_as_typed(name.first), name.second, recipients});
    }
}

void KeyUsers::forget(const std::vector<CounterId>& counters) {
    const std::scoped_lock lock(mutex_);
    for (const CounterId& counter : counters) by_counter_.erase(counter);
}

}  // namespace mailweir
