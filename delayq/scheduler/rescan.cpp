#include "delayq/scheduler/rescan.hpp"

#include "delayq/model/tags.hpp"

namespace mailweir {

void Rescan::request(std::optional<Tag> tag, Cause cause) {
    auto pass = std::ranges::find(passes_, tag, &Pass::tag);
    if (pass == passes_.end()) pass = passes_.insert(passes_.end(), {tag});
    pass->cause = std::max(pass->cause, cause);
    pass->is_new = true;
    pass->samples.reset();
    pass->redo_upto = std::exchange(pass->is_done, false) ? "" : pass->after;
    if (pass->redo_upto.empty()) pass->after.clear();
}

void Rescan::request_by_samples(Tag tag) {
    if (std::ranges::count(passes_, tag, &Pass::tag) > 0 || !queue_.has_current_tags())
        return request(tag, Cause::reload);
    Pass pass{.tag = tag, .cause = Cause::reload};
    std::vector<PackedId>& samples = pass.samples.emplace();
    queue_.schedule().look_at_index([&](const ScheduleIndex& index) {
        for (const std::int64_t number : index.classes_with(tag, SIZE_MAX))
            for (const auto& [name, members] : index.states_of(number))
                pass.classes[samples.emplace_back(*members.rbegin())] = name;
    });
    passes_.push_back(std::move(pass));
}

void Rescan::add_class_of(PackedId sample, Pass& pass) {
    const auto found = pass.classes.extract(sample);
    if (!found || !pass.samples) return;
    queue_.schedule().look_at_index([&, &samples = *pass.samples](const ScheduleIndex& index) {
        if (const auto members = index.classes().find(found.mapped()); members != index.classes().end())
            samples.insert(samples.end(), members->second.rbegin(), members->second.rend());
    });
    pass.is_done = false;
}

void Rescan::request_if_untagged() {
    const bool is_under_way = std::ranges::count(passes_, std::optional<Tag>(), &Pass::tag) > 0;
    if (!is_under_way && queue_.schedule().tag_edition().empty()) request({}, Cause::other);
}

bool Rescan::is_awaited() const {
    return std::ranges::count(passes_, Cause::reload, &Pass::cause) > 0;
}

void Rescan::start_new_passes() {
    for (Pass& pass : passes_)
        if (pass.is_new && !pass.awaits_reply) advance(pass);
}

bool Rescan::step() {
    const auto next_pass = [this] { return std::ranges::find(passes_, false, &Pass::awaits_reply); };
    if (const auto pass = next_pass(); pass != passes_.end()) {
        passes_.splice(passes_.end(), passes_, pass);
        advance(*pass);
    }
    passes_.remove_if([](const Pass& pass) { return pass.is_done && pass.asked.empty(); });
    return next_pass() != passes_.end();
}

// If this throws, the pass stands where it stood.
void Rescan::advance(Pass& pass) {
    for (std::size_t i = 0; i < pass.reasons.size(); ++i)
        if (apply_reasons(pass.asked.at(i), pass.reasons[i])) add_class_of(PackedId(pass.asked[i].id), pass);
    pass.asked.clear();
    pass.reasons.clear();
    if (pass.is_done) return;
    if (pass.samples) return advance_by_samples(pass);

    const std::string edition = edition_of_tags(queue_.settings().addresses);
    if (pass.is_new) {
        pass.last = queue_.schedule().newest_id();
        // Until the pass ends, entries will have tags of both editions.
        if (!pass.tag && queue_.schedule().tag_edition() != edition) queue_.schedule().set_tag_edition("");
    }
    std::vector<Entry> entries =
        queue_.entries_after(pass.after, pass.tag ? std::vector{*pass.tag} : std::vector<Tag>());
    const std::string reached = entries.empty() ? pass.last : entries.back().id();
    queue_.transact([&] {
        for (Entry& entry : entries) update(entry, pass.cause);
    });
    const bool is_done = reached >= pass.last && pass.redo_upto.empty();
    if (is_done && !pass.tag) queue_.schedule().set_tag_edition(edition);

    pass.is_new = false;
    pass.is_done = is_done;
    pass.after = reached;
    if (!is_done && reached >= pass.last) {
        pass.after.clear();
        pass.last = std::exchange(pass.redo_upto, "");
    }
    if (pass.cause != Cause::freeze) ask_limiter(pass, entries);
}

void Rescan::advance_by_samples(Pass& pass) {
    constexpr std::size_t batch_size = 200;
    std::vector<PackedId>& samples = pass.samples.value();
    const auto batch = samples.end() - static_cast<std::ptrdiff_t>(std::min(batch_size, samples.size()));
    const std::vector<Entry> entries = queue_.schedule().get_all({batch, samples.end()});
    samples.erase(batch, samples.end());
    pass.is_new = false;
    pass.is_done = samples.empty();
    ask_limiter(pass, entries);
}

void Rescan::update(Entry& entry, Cause cause) {
    if (queue_.messages().is_known_gone(entry)) {
        queue_.note_vanished(entry);
        entry.parts.clear();  // so that the limiter is not asked about it
        return queue_.schedule().forget(entry);
    }
    // A crash can take away a decision's effect on an entry.
    const bool decided = queue_.apply_decisions(entry);
    const bool stranded = queue_.strand_if_relay_is_gone(entry);
    // The release_hours may have changed, so the limiter is asked again.
    const RecipientSet early = cause == Cause::freeze ? RecipientSet() : entry.recipients(&Standing::awaits_hours);
    entry.change(early, [&](Standing& standing) { standing.due = queue_.now(); });
    if (decided || stranded || !early.empty() || queue_.apply_release_hours(entry) || queue_.refile(entry))
        queue_.save(entry);
}

void Rescan::ask_limiter(Pass& pass, const std::vector<Entry>& entries) {
    std::vector<HeldParts> questions;
    for (const Entry& entry : entries) {
        Asked asked{entry.id()};
        std::vector<HeldRecipients> parts;
        for (const Part& part : entry.parts) {
            const Standing& standing = part.standing;
            const bool may_resume = standing.stranded && queue_.relay_of(standing.route()) != nullptr;
            const bool is_limited = standing.is_moving() && standing.limited && !standing.returning;
            if (!may_resume && (!is_limited || standing.by_operator)) continue;
            asked.parts.push_back(part);
            parts.push_back({part.recipients, standing.by_operator ? std::vector<Hold>() : standing.holds,
                             standing.limited, standing.unmet_rules});
        }
        if (parts.empty()) continue;
        const RecipientSet all = first_recipients(entry.envelope.message.recipients.size());
        questions.push_back({held_mail(entry, all), std::move(parts)});
        questions.back().mail.unmet_rules = questions.back().parts.front().unmet_rules;
        pass.asked.push_back(std::move(asked));
    }
    if (questions.empty()) return;
    pass.awaits_reply = true;
    limiter_.why_stranded(std::move(questions), [this, &pass](std::optional<AskStranded::Reply> reasons) {
        missed_limiter_ = missed_limiter_ || !reasons;
        pass.reasons = std::move(reasons).value_or(AskStranded::Reply());
        pass.awaits_reply = false;
    });
}

bool Rescan::apply_reasons(const Asked& asked, const std::vector<std::string>& reasons) {
    std::map<std::string, RecipientSet> by_reason;  // "" for those that can move again
    for (std::size_t i = 0; i < reasons.size(); ++i)
        if (const Part& part = asked.parts.at(i); reasons[i].empty() == part.standing.stranded)
            std::ranges::copy(part.recipients, std::back_inserter(by_reason[reasons[i]]));
    // The entry is read again, since a delivery or an operator may have changed it while the limiter was asked.
    auto entry = by_reason.empty() ? std::nullopt : queue_.schedule().get(asked.id);
    if (!entry) return false;
    const RecipientSet stranded = entry->recipients(&Standing::stranded);
    const RecipientSet moving = entry->recipients(
        [](const Standing& standing) { return standing.is_moving() && !standing.by_operator && !standing.returning; });
    for (auto& [reason, recipients] : by_reason) {
        std::ranges::sort(recipients);
        const RecipientSet changed = common_to(recipients, reason.empty() ? stranded : moving);
        if (changed.empty()) continue;
        if (reason.empty()) {
            entry->change(changed, [&](Standing& standing) { standing.move_on(queue_.clock()); });
            queue_.note_resumed(*entry);
            queue_.log(LogLevel::info, "unstrand", *entry, changed);
        } else {
            queue_.strand(*entry, changed, reason);
        }
    }
    queue_.apply_decisions(*entry);
    queue_.save(*entry);
    return true;
}

}  // namespace mailweir
