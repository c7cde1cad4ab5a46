#include "delayq/scheduler/rescan.hpp"

namespace mailweir {

bool Rescan::step() {
    if (!after_) return false;
    std::vector<Entry> entries = queue_.schedule().after(*after_);
    queue_.transact([&] {
        for (Entry& entry : entries) {
            // A crash can leave an entry behind its file, or take away a decision's effect on it.
            if (queue_.messages().is_known_gone(entry)) {
                entry.parts.clear();  // so that the limiter is not asked about it
                queue_.schedule().forget(entry);
                continue;
            }
            const bool decided = queue_.apply_decisions(entry);
            if (queue_.strand_if_relay_is_gone(entry) || decided) queue_.save(entry);
        }
        strand_unpaceable(entries);
    });
    after_ = entries.empty() ? std::nullopt : std::optional(entries.back().id());
    return is_running();
}

void Rescan::strand_unpaceable(std::vector<Entry>& entries) {
    std::vector<HeldMail> questions;
    std::vector<std::pair<Entry*, RecipientSet>> asked;
    for (Entry& entry : entries) {
        for (const auto& [recipients, standing] : entry.parts) {
            const bool may_return = standing.stranded && queue_.traits().resumes_stranded_mail &&
                                    queue_.relay_of(standing.route()) != nullptr;
            if (!may_return && (!standing.is_moving() || !standing.limited || standing.returning)) continue;
            questions.push_back(held_mail(entry, recipients, standing));
            asked.emplace_back(&entry, recipients);
        }
    }
    if (asked.empty()) return;
    // If the milter is down, its return restarts the rescan.
    const auto reasons = limiter_.why_stranded(std::move(questions)).value_or(std::vector<std::string>());
    for (std::size_t i = 0; i < reasons.size(); ++i) {
        auto& [entry, recipients] = asked.at(i);
        const bool was_stranded = !common_to(recipients, entry->recipients(&Standing::stranded)).empty();
        if (reasons[i].empty() != was_stranded) continue;
        if (was_stranded)
            entry->change(recipients, [&](Standing& standing) { standing.move_on(queue_.clock()); });
        else
            queue_.strand(*entry, recipients, reasons[i]);
        queue_.apply_decisions(*entry);
        queue_.save(*entry);
    }
}

}  // namespace mailweir
