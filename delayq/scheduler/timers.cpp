#include "delayq/scheduler/timers.hpp"

#include <fmt/format.h>

namespace mailweir {
namespace {

void expire_entry(Queue& queue, Entry& entry) {
    const Duration lifetime = entry.lifetime.value_or(queue.settings().lifetime);
    const QueueTime born_by = queue.clock() - lifetime;
    const auto expired = [&](bool returning) {
        return entry.recipients([&](const Standing& standing) {
            return standing.ages() && standing.birth() <= born_by && standing.returning == returning;
        });
    };
    queue.keep_as_failed(entry, expired(true), "the report could not be sent");

    const RecipientSet recipients = expired(false);
    if (recipients.empty()) return;
    const std::string why = fmt::format("it could not be sent within {}", format_duration(lifetime));
    for (const std::uint32_t recipient : recipients) {
        Reason& reason = entry.reasons[recipient];
        reason = {"4.4.7", reason.text.empty() ? why : why + "; last: " + reason.text};
    }
    queue.log(LogLevel::warning, "fail", entry, recipients, {{"reason", "expired: " + why}});
    ++queue.events().expired;
    queue.give_up(entry, recipients, false);
}

}  // namespace

bool end_timers(Queue& queue, TimePoint now) {
    std::vector<Entry> due = queue.schedule().due_by(now);
    if (due.empty()) return false;
    queue.transact([&] {
        for (Entry& entry : due) {
            entry.end_timers(now, queue.clock());
            queue.save(entry);
        }
    });
    return true;
}

void shift_timers(Queue& queue, Duration step) {
    Schedule& schedule = queue.schedule();
    queue.transact([&] {
        for (const CounterId& counter : schedule.wait_queue().full_counters()) schedule.wait_queue().open(counter);
        for (auto entries = schedule.after(""); !entries.empty(); entries = schedule.after(entries.back().id())) {
            for (Entry& entry : entries) {
                const RecipientSet timed =
                    entry.recipients([](const Standing& standing) { return standing.due != TimePoint(); });
                entry.change(timed, [&](Standing& standing) {
                    // A retry may have been timed by either clock, and hours go by the new one.
                    standing.due = standing.phase == Phase::retrying || standing.awaits_hours() ? queue.now()
                                                                                                : standing.due + step;
                });
                if (!timed.empty()) schedule.put(entry);
            }
        }
    });
}

std::vector<Entry> outlived_entries(Queue& queue, const BusyMail& busy) {
    std::vector<Entry> old = queue.schedule().outlived(queue.settings().lifetime);
    std::erase_if(old, [&](const Entry& entry) { return busy.contains(entry.id()); });
    return old;
}

void expire(Queue& queue, std::vector<Entry>& entries) {
    queue.transact([&] {
        for (Entry& entry : entries) {
            queue.apply_decisions(entry);
            queue.refile(entry);  // a reload may have changed its lifetime
            expire_entry(queue, entry);
            queue.save(entry);
        }
    });
}

}  // namespace mailweir
