#include "delayq/scheduler/change_tracker.hpp"

#include "delayq/model/tags.hpp"

namespace mailweir {
namespace {

// What entries are filed under, and whether their relay exists, depends on no more than this.
auto filing_of(const QueueSettings& settings) {
    std::vector<std::pair<std::string, unsigned>> relays;
    for (const Relay& relay : settings.relays)
        relays.emplace_back(relay.name, relay.keep_order ? 0 : relay.key_connections());
    return std::tuple(settings.addresses, relays, settings.priorities);
}

}  // namespace

void ChangeTracker::configure(QueueSettings settings) {
    if (filing_of(settings) != filing_of(queue_.settings())) rescan_.request({}, Rescan::Cause::reload);
    for (const auto& [rule, hours] : queue_.settings().release_hours.by_rule)
        if (settings.release_hours != queue_.settings().release_hours)
            rescan_.request(tag_of_rule(rule), Rescan::Cause::reload);
    queue_.configure(std::move(settings));
}

void ChangeTracker::follow_changes() {
    follow_directives();
    follow_editions();
    hours_.follow();
    changed_counters_.merge(limiter_.take_refunded());
    open_gates();
}

void ChangeTracker::follow_directives() {
    queue_.freezes().refresh();
    for (const Directive& directive : queue_.freezes().take_changes()) {
        const KeyPattern pattern = directive.pattern(queue_.settings().addresses);
        if (directive.kind == Directive::Kind::freeze || directive.kind == Directive::Kind::approval) {
            rescan_.request(tag_of(pattern), Rescan::Cause::freeze);
            continue;
        }
        if (std::ranges::any_of(directive.limits.all(), &LimitId::is_in_bytes, &Limit::id))
            rescan_.request(tag_of(pattern), Rescan::Cause::other);
        if (directive.kind == Directive::Kind::override) rescan_.request(tag_of_stranded_mail(), Rescan::Cause::other);
        // A verdict from before the change may still be on its way.
        limiter_.probe([this, key = directive.is_broad ? std::nullopt : pattern.key()] {
            if (!key) must_open_all_ = true;
            if (key) note_change_of(*key);
        });
    }
}

void ChangeTracker::note_change_of(const std::string& key) {
    for (const auto& [rule, edition] : limiter_.editions().rules) {
        changed_counters_.insert({{rule, key}, CounterId{rule, key}.of_unreserved()});
        for (const std::string& field : edition.distinct)
            changed_counters_.insert(CounterId{rule, key}.of_distinct(field));
    }
}

void ChangeTracker::follow_editions() {
    if (!limiter_.is_up()) return;
    const bool has_returned = limiter_.take_return();
    if (rescan_.take_missed_limiter()) rescan_.request({}, Rescan::Cause::other);
    must_open_all_ = must_open_all_ || has_returned;
    if (limiter_.editions() == editions_) return;

    LimiterEditions before = std::exchange(editions_, limiter_.editions());
    must_open_all_ = must_open_all_ || before.run != editions_.run || before.store_changed != editions_.store_changed;
    if (before.run != editions_.run)
        return rescan_.request({}, has_returned ? Rescan::Cause::other : Rescan::Cause::reload);
    if (before.store_changed != editions_.store_changed && queue_.traits().shares_counter_store)
        rescan_.request({}, Rescan::Cause::other);
    for (const auto& [name, after] : editions_.rules) follow_rule(name, before.rules[name], after);
    for (const auto& [name, gone] : before.rules)
        if (!editions_.rules.contains(name)) follow_rule(name, gone, {});
}

// Another limit needs no rescan, because mail is judged by the rules in force when its turn comes.
void ChangeTracker::follow_rule(const std::string& name, const RuleEdition& before, const RuleEdition& after) {
    if (before == after) return;
    changed_rules_.insert(name);
    const bool is_reload = before.edition != after.edition;
    rescan_.request(tag_of_stranded_mail(), is_reload ? Rescan::Cause::reload : Rescan::Cause::other);
    // A source may change every minute. Mail that has lost its limit by that is stranded when its turn comes.
    if (!is_reload) return;
    if (after.limits_size) return rescan_.request({}, Rescan::Cause::reload);
    if ((before.paces == after.paces && before.scope == after.scope) || !(before.paces || before.has_release_hours))
        return;
    if (editions_.paces_by_origin && !before.has_release_hours && !after.has_release_hours)
        rescan_.request_by_samples(tag_of_rule(name));
    else
        rescan_.request(tag_of_rule(name), Rescan::Cause::reload);
}

void ChangeTracker::open_gates() {
    const WaitQueue wait_queue = queue_.schedule().wait_queue();
    for (const std::string& rule : changed_rules_)
        must_open_all_ = must_open_all_ || queue_.count_with(tag_of_rule(rule)) != 0;
    changed_rules_.clear();
    if (must_open_all_) {
        to_reopen_ = wait_queue.full_counters();
        reopen_gates();
        renew_backlog_flags();
        // The limiter may have lost the flags of those that stay shut for now.
        std::vector<CounterId> to_flag = to_reopen_;
        std::erase_if(to_flag, is_stand_in);
        if (!to_flag.empty()) limiter_.update_backlog_flags(std::move(to_flag), {}, [](bool) {});
    }
    if (!changed_counters_.empty()) {
        queue_.transact([&] {
            for (const CounterId& counter : changed_counters_) wait_queue.open(counter);
        });
    }
    must_open_all_ = false;
    changed_counters_.clear();
}

bool ChangeTracker::reopen_gates(std::size_t batch_size) {
    if (to_reopen_.empty()) return false;
    const std::size_t staying = to_reopen_.size() - std::min(to_reopen_.size(), batch_size);
    queue_.transact([&] {
        for (const CounterId& counter : std::span(to_reopen_).subspan(staying))
            queue_.schedule().wait_queue().open(counter);
    });
    to_reopen_.resize(staying);
    return true;
}

void ChangeTracker::renew_backlog_flags() {
    hours_.renew_backlog_flags();
    if (auto overdue = queue_.schedule().wait_queue().overdue_counters(queue_.now()); !overdue.empty())
        limiter_.update_backlog_flags(std::move(overdue), {}, [](bool) {});
}

void ChangeTracker::clear_backlog_flags() {
    const WaitQueue wait_queue = queue_.schedule().wait_queue();
    if (!cleared_.empty()) wait_queue.forget_drained(cleared_);
    cleared_.clear();
    if (is_clearing_) return;
    hours_.follow();
    std::vector<DrainedCounter> drained = wait_queue.drained_counters();
    const auto outside_hours =
        std::ranges::partition(drained, [&](const DrainedCounter& one) { return !hours_.keeps_flag_of(one.counter); });
    if (!outside_hours.empty()) wait_queue.forget_drained({outside_hours.begin(), outside_hours.end()});
    drained.erase(outside_hours.begin(), outside_hours.end());
    if (drained.empty()) return;
    is_clearing_ = true;
    limiter_.update_backlog_flags({}, drained, [this, drained](bool told) {
        if (told) cleared_ = drained;
        is_clearing_ = false;
    });
}

}  // namespace mailweir
