#include "delayq/service/engine.hpp"

#include "delayq/scheduler/timers.hpp"

namespace mailweir {

Engine::Engine(Backend& backend, AsyncControlPeer& milter, const Path& attempt_file, std::function<void()> wake)
    : backend_(backend),
      threads_(queue_, wake),
      limiter_(
          milter, queue_.log(), [this] { return queue_.now(); }, std::move(wake)),
      attempts_(attempt_file) {}

bool Engine::step(Relays& relays, TimePoint now) {
    // This comes before all that can fail: mail that left long after it was charged for could exceed a limit.
    relays.start_deliveries(now);
    limiter_.report_releases();
    dispatcher_.store_outcomes(now);
    backend_.require_available();
    changes_.follow_changes();

    bool more = do_background_work();
    more = end_timers(queue_, now) || more;
    more = expire_old_mail() || more;
    if (!dispatcher_.is_asking()) changes_.clear_backlog_flags();
    more = relays.dispatch(now) || more;
    more = (dispatcher_.is_idle() && changes_.reopen_gates()) || more;
    more = backlogs_.step() || more;
    if (!more && !dispatcher_.is_delivering()) queue_.schedule().commit();
    return more;
}

bool Engine::do_background_work() {
    // Between two rounds of a backlog there are moments without a delivery.
    const auto now = std::chrono::steady_clock::now();
    if (dispatcher_.is_delivering()) last_delivering_ = now;
    const bool gives_way = has_budgets_ && now - last_delivering_ < std::chrono::milliseconds(5);
    const bool has_new_mail = intake_budget_.run([this] { return backend_.take_new_mail(); }, gives_way);
    rescan_.start_new_passes();
    const auto rescan = [this] {
        const bool has_more = backend_.sweep();
        return rescan_.step() || has_more;
    };
    return rescan_budget_.run(rescan, gives_way) || has_new_mail;
}

bool Engine::expire_old_mail() {
    if (!expiry_.valid()) {
        std::vector<Entry> old = outlived_entries(queue_, dispatcher_.busy());
        if (!old.empty()) expiry_ = threads_.run([old = std::move(old)](Queue& queue) mutable { expire(queue, old); });
    }
    if (!is_ready(expiry_)) return false;
    expiry_.get();
    return true;
}

std::optional<TimePoint> Engine::next_wake(TimePoint now) {
    std::optional<TimePoint> next = dispatcher_.next_wake();
    if (const auto due = queue_.schedule().next_due()) keep_earliest(next, *due);
    for (const LoopBudget* budget : {&intake_budget_, &rescan_budget_})
        if (const auto wait = budget->wait()) keep_earliest(next, now + *wait);
    return next;
}

void Engine::each_second() {
    limiter_.probe();
    backlogs_.ask_again();
    changes_.reopen_gates(4);
    for (const auto& [topic, notice] : queue_.events().take_notices())
        limiter_.give_notice(notice, [this, notice](bool told) {
            if (!told) queue_.events().add_notice(notice);
        });
    if (const auto usage = backend_.usage_outside_spool()) limiter_.report_usage(*usage);
    rescan_.request_if_untagged();
}

}  // namespace mailweir
