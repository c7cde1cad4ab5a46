#include "delayq/review.hpp"

namespace mailweir {

bool Review::step() {
    if (!after_) return false;
    std::vector<Entry> entries = queue_.schedule().after(*after_);
    queue_.transact([&] {
        for (Entry& entry : entries) {
            // A crash can leave an entry behind its file, or take away a decision's effect on it.
            if (queue_.depot().is_known_gone(entry)) {
                entry.parts.clear();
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

void Review::strand_unpaceable(std::vector<Entry>& entries) {
    std::vector<HeldMail> questions;
    std::vector<std::pair<Entry*, RecipientSet>> asked;
    for (Entry& entry : entries) {
        for (const auto& [recipients, standing] : entry.parts) {
            if (!standing.is_moving() || !standing.limited || standing.returning) continue;
            questions.push_back(held_mail(entry, recipients, standing));
            asked.emplace_back(&entry, recipients);
        }
    }
    if (asked.empty()) return;
    // If the milter is down, its return restarts the review.
    const auto reasons = limiter_.why_stranded(std::move(questions)).value_or(std::vector<std::string>());
    for (std::size_t i = 0; i < reasons.size(); ++i) {
        if (reasons[i].empty()) continue;
        queue_.strand(*asked.at(i).first, asked.at(i).second, reasons[i]);
        queue_.save(*asked.at(i).first);
    }
}

}  // namespace mailweir
