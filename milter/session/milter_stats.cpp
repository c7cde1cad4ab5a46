#include "milter/session/milter_stats.hpp"

#include <set>

namespace mailweir {
namespace {

const char* usual_verdict_of(const Rule& rule) {
    if (rule.dry_run) return "dry_run";
    if (!rule.refuses()) return rule.discards() ? "discard" : "hold";
    return rule.action == Action::reject ? "reject" : "tempfail";
}

}  // namespace

MilterStats::Stopwatch::~Stopwatch() {
    const std::chrono::nanoseconds time = std::chrono::steady_clock::now() - started_;
    const auto bucket =
        std::lower_bound(decision_time_bounds.begin(), decision_time_bounds.end(), time) - decision_time_bounds.begin();
    ++stats_.decisions_[static_cast<std::size_t>(bucket)];
    stats_.decision_time_ += time.count();
}

MilterStats::MilterStats(const StoreSettings& store)
    : counted_{.started = system_now(),
               .verdicts = {{"hold", 0}, {"tempfail", 0}, {"reject", 0}},
               .on_redis = store.redis.has_value(),
               .needs_store = store.on_failure == OnFailure::tempfail} {}

void MilterStats::count_stopped(const Verdict& verdict, const char* how) {
    std::set<std::string> rules;
    for (const HeldRecipients& held : verdict.held)
        for (const Hold& hold : held.holds) rules.insert(hold.rule);
    const std::scoped_lock lock(mutex_);
    ++counted_.verdicts[how];
    for (const std::string& rule : rules) ++counted_.verdicts_by_rule[rule][how];
}

void MilterStats::count_refusal(const Refusal& refusal) {
    const char* verdict = refusal.code >= 500 ? "reject" : "tempfail";
    const std::scoped_lock lock(mutex_);
    ++counted_.verdicts[verdict];
    ++counted_.verdicts_by_rule[refusal.counter.rule][verdict];
    if (refusal.status == "4.3.1") ++counted_.failed_holds;
}

void MilterStats::count_dry_runs(const Verdict& verdict) {
    if (verdict.dry_runs.empty()) return;
    std::set<std::string> rules;
    for (const DryRun& dry_run : verdict.dry_runs) rules.insert(dry_run.counter.rule);
    const std::scoped_lock lock(mutex_);
    for (const std::string& rule : rules) ++counted_.verdicts_by_rule[rule]["dry_run"];
}

VerdictCounts MilterStats::verdicts_so_far() const {
    const std::scoped_lock lock(mutex_);
    VerdictCounts counts = counted_.verdicts;
    counts["accept"] = accepted_;
    counts.try_emplace("discard", 0);
    return counts;
}

MilterStatus MilterStats::status(const Limiter& limiter, Bytes max_queue_size) const {
    std::unique_lock lock(mutex_);
    MilterStatus status = counted_;
    lock.unlock();
    status.verdicts["accept"] = accepted_;
    status.decisions.assign(decisions_.begin(), decisions_.end());
    status.decision_time = std::chrono::round<Duration>(std::chrono::nanoseconds(decision_time_));
    status.store = limiter.store().availability();
    status.store.since = std::max(status.store.since, status.started);
    status.max_queue_size = max_queue_size;

    const auto rules = limiter.rules();
    if (std::ranges::any_of(rules->list, &Rule::discards)) status.verdicts.try_emplace("discard", 0);
    status.recipients = {{"known", known_}, {"stranger", strangers_}};
    if (rules->locator) status.geoip_troubles = rules->locator->troubles();
    std::erase_if(status.verdicts_by_rule, [&](const auto& named) { return rules->find(named.first) == nullptr; });
    // Prometheus misses the first step of a counter that it has not seen at zero.
    for (const Rule& rule : rules->list) status.verdicts_by_rule[rule.name].try_emplace(usual_verdict_of(rule), 0);
    return status;
}

}  // namespace mailweir
