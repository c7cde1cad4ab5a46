#include "delayq/scheduler/queue.hpp"

#include <algorithm>

#include <climits>
#include <fmt/format.h>

#include "common/base/hash.hpp"
#include "common/base/losses.hpp"
#include "common/base/text.hpp"
#include "common/mail/mime.hpp"
#include "delayq/model/report_address.hpp"
#include "delayq/model/tags.hpp"
#include "spool/spool_file.hpp"

namespace mailweir {
namespace {

bool wants_report(const RecipientOptions& options) {
    return options.notify.empty() || lower_case(options.notify).find("failure") != std::string::npos;
}

// Why no report may be sent, or "".
std::string_view objection_to_return(const Envelope& envelope, ReturnTo policy, const AddressOptions& options) {
    const Message& message = envelope.message;
    if (message.sender.empty()) return "it has no sender";
    if (policy == ReturnTo::none) return "return_to is none";
    if (policy == ReturnTo::authenticated && message.user.empty()) return "its sender did not log in";
    if (report_address(envelope, options).empty())
        return "its sender may be forged, and its login has no address: see login_domain";
    return "";
}

std::string stored_headers(const Entry& entry, MessageStore& messages) {
    const Fetched fetched = messages.fetch(entry);
    const SpoolFile file(fetched.file);
    if (fetched.is_copy) std::filesystem::remove(fetched.file);
    return file.headers();
}

// A spool file of version 0.1 has its subject only in its content. Returns whether the entry has gained the subject.
bool migrate_subject(Entry& entry, MessageStore& messages) {
    if (entry.envelope.subject) return false;
    try {
        entry.envelope.subject = decoded_subject(header_in(stored_headers(entry, messages), "Subject"));
        return true;
    } catch (const std::runtime_error&) {
        return false;  // the next rescan tries again
    }
}

// Mail that came before a priority named its headers has none of them but its subject.
const Priority* priority_of_held(const Envelope& envelope, const QueueSettings& settings) {
    if (settings.priorities.empty()) return nullptr;
    Message message = envelope.message;
    if (const std::string subject = envelope.subject.value_or(""); !subject.empty())
        message.headers.emplace("subject", subject);
    return priority_of(settings.priorities, message, settings.addresses, envelope.arrived);
}

}  // namespace

std::string header_for_groups(std::string_view raw) {
    return shortened_by_hash(trim(decoded_header(raw)), max_key_value);
}

Queue::Queue(const StateDir& state, QueueSettings settings, std::unique_ptr<MessageStore> messages,
             std::unique_ptr<Schedule> schedule, QueueTraits traits)
    : settings_(std::move(settings)),
      traits_(traits),
      spool_(state.spool()),
      messages_(std::move(messages)),
      freezes_(std::make_shared<FreezeWatch>(state.directives())),
      schedule_(std::move(schedule)) {}

void Queue::log(LogLevel level, std::string_view action, const Entry& entry, const RecipientSet& recipients,
                const LogFields& more) const {
    LogFields fields{{"id", entry.id()}};
    fields += envelope_fields(entry.envelope.message, recipients);
    fields += more;
    log_.about(entry.envelope.queue_id).write(level, action, fields);

    using Kind = HistoryEvent::Kind;
    static const std::map<std::string_view, Kind> kinds{
        {"hold", Kind::held},       {"release", Kind::released}, {"retry", Kind::deferred}, {"fail", Kind::failed},
        {"vanished", Kind::failed}, {"return", Kind::returned},  {"keep", Kind::kept},      {"delete", Kind::deleted}};
    const auto kind = kinds.find(action);
    if (kind == kinds.end()) return;
    if (kind->second != Kind::returned) return note_in_history(kind->second, entry, recipients, more);
    // The line has the relay's reply to the report. The history says why each recipient did not get the message.
    std::map<Reason, RecipientSet> by_reason;
    for (const std::uint32_t at : recipients)
        by_reason[entry.reasons.contains(at) ? entry.reasons.at(at) : Reason()].push_back(at);
    for (const auto& [reason, group] : by_reason)
        note_in_history(Kind::returned, entry, group,
                        {{reason.from_relay ? "reply" : "reason",
                          (reason.status == "4.4.7" && !reason.from_relay ? "expired: " : "") + reason.text}});
}

void Queue::note_in_history(HistoryEvent::Kind kind, const Entry& entry, const RecipientSet& recipients,
                            const LogFields& fields) const {
    HistoryEvent event = HistoryEvent::of(kind, entry.envelope.message, recipients, fields);
    if (std::ranges::any_of(fields, [](const LogField& one) { return one.name == "sending" && !one.value.empty(); }))
        event.reason = "that is of the report to its sender" + (event.reason.empty() ? "" : ": " + event.reason);
    event.id = entry.id();
    event.queue_id = entry.envelope.queue_id;
    event.subject = entry.envelope.subject.value_or("");
    events_->note_in_history(std::move(event));
}

const Relay* Queue::relay_of(const std::string& route) const {
    const auto& relays = settings_.relays;
    const auto found = route.empty() ? relays.begin() : std::ranges::find(relays, route, &Relay::name);
    return found == relays.end() ? nullptr : &*found;
}

void Queue::admit(std::string file, Envelope envelope, Decision decision) {
    for (HeldRecipients& held : envelope.held)
        for (Hold& hold : held.holds)
            // Only freeze_backlog asks for the mark, so no other rule's mail is indexed by it.
            hold.stalled = settings_.freeze_backlogs.contains(hold.rule) &&
                           (hold.stalled || count_with(tag_of_stalled_backlog({hold.rule, hold.key})) > 0U);
    Entry entry = Entry::of(std::move(file), std::move(envelope), clock());
    entry.decision = std::move(decision);
    apply_decisions(entry);
    strand_if_relay_is_gone(entry);
    save(entry);
}

// The file goes before the entry. An entry without a file is harmless and is dropped when it is found; a file without
// an entry would be taken for new mail.
void Queue::save(Entry& entry) {
    const bool has_hours = !settings_.release_hours.by_rule.empty();
    const std::vector<Tag> old_tags = has_hours ? entry.tags : std::vector<Tag>();
    apply_release_hours(entry);
    transact([&] {
        if (entry.parts.empty()) {
            messages_->remove(entry);
        } else {
            refile(entry);
            record_progress(entry);
        }
        schedule_->put(entry);
    });
    if (has_hours) {
        events_->add_dropped_tags(old_tags, entry.parts.empty() ? std::vector<Tag>() : entry.tags);
        note_mail_outside_hours(entry);
    }
    if (settings_.freeze_backlogs.empty()) return;
    for (const Part& part : entry.parts)
        for (const Hold& hold : part.standing.holds)
            if (part.standing.is_in_backlog() && !hold.key.empty() && settings_.freeze_backlogs.contains(hold.rule))
                events_->add_backlog({hold.rule, hold.key},
                                     cost_of(entry.envelope.message.size, part.recipients.size(), false));
}

bool Queue::apply_release_hours(Entry& entry) const {
    return entry.step_out_for_hours(settings_.release_hours, now(), clock());
}

void Queue::note_mail_outside_hours(const Entry& entry) {
    for (const Part& part : entry.parts)
        for (const Hold& hold : part.standing.holds)
            if (hold.kind == HoldKind::paced && part.standing.awaits_hours())
                events_->add_mail_outside_hours(hold.counter(), entry.envelope.arrived);
}

void Queue::note_vanished(const Entry& entry) const {
    log(LogLevel::warning, "vanished", entry, entry.recipients());
    note_loss("held mail has vanished", "its file was removed by something else");
}

void Queue::drop_entry(Entry entry) {
    entry.parts.clear();
    schedule_->put(entry);
}

bool Queue::refile(Entry& entry) const {
    bool changes = migrate_subject(entry, *messages_);
    const auto set = [&]<class Value>(Value& member, std::type_identity_t<Value> value) {
        changes = changes || member != value;
        member = std::move(value);
    };
    unsigned tracks = UINT_MAX;
    for (const Part& part : entry.parts) {
        const Relay* relay = relay_of(part.standing.route());
        tracks = std::min(tracks, relay == nullptr || relay->keep_order ? 1 : 2 * relay->key_connections());
    }
    set(entry.ordered_by, owner_of(entry.envelope.message, settings_.addresses));
    set(entry.track, static_cast<std::uint32_t>(hash64(entry.id()) % tracks));
    const Priority* priority = priority_of_held(entry.envelope, settings_);
    set(entry.priority, priority != nullptr ? priority->name : "");
    set(entry.level, priority != nullptr ? priority->level : Level::normal);
    set(entry.lifetime, priority != nullptr ? priority->lifetime : std::nullopt);
    set(entry.tags, tags_of(entry, settings_.addresses));
    return changes;
}

bool Queue::has_current_tags() {
    return schedule_->tag_edition() == edition_of_tags(settings_.addresses);
}

std::vector<Entry> Queue::entries_after(const std::string& id, const std::vector<Tag>& tags) {
    return tags.empty() || !has_current_tags() ? schedule_->after(id) : schedule_->after(id, tags);
}

std::optional<std::uint64_t> Queue::count_with(Tag tag) {
    return has_current_tags() ? std::optional(schedule_->count_with(tag)) : std::nullopt;
}

Freezes Queue::freezes_of(const Entry& entry) {
    return freezes_->directives().freezes_of(entry.envelope.message, settings_.addresses);
}

std::string Queue::header_of(const Entry& entry, const std::string& name) {
    if (const auto kept = entry.envelope.message.headers.find(name); kept != entry.envelope.message.headers.end())
        return header_for_groups(kept->second);
    try {
        return header_for_groups(header_in(stored_headers(entry, *messages_), name));
    } catch (const DamagedFile&) {
        return "";
    } catch (const std::system_error& error) {
        if (error.code() != std::errc::no_such_file_or_directory) throw;
        return "";  // it has just been delivered
    }
}

void Queue::record_progress(Entry& entry) {
    const Decision earlier = messages_->decision_on(entry);
    Decision decision = earlier;
    decision.done = joined(earlier.done, without(entry.held_at_first, entry.recipients()));
    decision.failed = entry.recipients(&Standing::is_given_up);
    if (decision != earlier) messages_->record(entry, std::move(decision));
}

void Queue::transact(const std::function<void()>& work) {
    transact(work, &Schedule::transact);
}

void Queue::transact_lazily(const std::function<void()>& work) {
    transact(work, &Schedule::transact_lazily);
}

void Queue::transact(const std::function<void()>& work, void (Schedule::*in_schedule)(const std::function<void()>&)) {
    if (in_transaction_) return work();
    const auto leave = [](Queue* queue) { queue->in_transaction_ = false; };
    const std::unique_ptr<Queue, decltype(leave)> entered(this);
    in_transaction_ = true;
    messages_->transact([&] { std::invoke(in_schedule, *schedule_, work); });
}

void Queue::note_resumed(const Entry& entry) {
    for (const auto& [recipients, standing] : entry.parts)
        if (standing.phase == Phase::in_lane && standing.is_paced())
            events_->add_resumed(entry.lane_of(standing).counters);
}

bool Queue::apply_directives(Entry& entry) {
    const Freezes freezes = freezes_of(entry);
    const Approvals approvals(freezes_->directives(), entry.envelope.message, entry.envelope.arrived,
                              settings_.addresses);
    const auto update = [&](Standing& standing) {
        if (!approvals.empty() && !standing.is_given_up()) standing.approve(approvals, clock());
        standing.freeze_for(freezes, clock());
    };
    const RecipientSet outdated = entry.recipients([&](const Standing& standing) {
        Standing updated = standing;
        update(updated);
        return updated != standing;
    });
    entry.change(outdated, update);
    if (!outdated.empty()) note_resumed(entry);
    return !outdated.empty();
}

bool Queue::apply_decisions(Entry& entry) {
    const bool refrozen = apply_directives(entry);
    const Decision decision = messages_->decision_on(entry);
    if (decision == Decision()) return refrozen;
    const RecipientSet done = common_to(decision.done, entry.recipients());
    const RecipientSet failed =
        without(common_to(decision.failed, entry.recipients()), entry.recipients(&Standing::is_given_up));
    const RecipientSet held = common_to(decision.held, entry.recipients([](const Standing& standing) {
        return standing.phase != Phase::manual || standing.stranded;
    }));
    entry.remove(done);
    entry.change(without(failed, decision.held), [&](Standing& standing) {
        standing.enter(Phase::failed, clock());
        standing.note = "it had failed before the schedule was rebuilt";
    });
    entry.change(held, [&](Standing& standing) {
        standing.enter(Phase::manual, clock());
        standing.note = "held by an operator";
    });
    return refrozen || !done.empty() || !failed.empty() || !held.empty();
}

bool Queue::would_return(const Entry& entry) const {
    return objection_to_return(entry.envelope, settings_.return_to, settings_.addresses).empty() &&
           std::ranges::any_of(entry.envelope.recipient_options, wants_report);
}

void Queue::give_up(Entry& entry, const RecipientSet& recipients, bool by_operator) {
    const std::string_view objection =
        objection_to_return(entry.envelope, by_operator ? ReturnTo::all : settings_.return_to, settings_.addresses);
    RecipientSet returned = recipients;
    std::erase_if(returned, [&](std::uint32_t recipient) {
        return !objection.empty() || !wants_report(entry.envelope.recipient_options.at(recipient));
    });
    entry.change(returned, [&](Standing& standing) {
        standing.start_afresh(clock());
        standing.returning = true;
    });
    keep_as_failed(entry, without(recipients, returned), objection.empty() ? "NOTIFY asks for no report" : objection);
}

void Queue::keep_as_failed(Entry& entry, const RecipientSet& recipients, std::string_view why_not_returned) {
    if (recipients.empty()) return;
    const std::string note = fmt::format("not returned: {}", why_not_returned);
    entry.change(recipients, [&](Standing& standing) {
        standing.enter(Phase::failed, clock());
        standing.note = note;
    });
    log(LogLevel::warning, "keep", entry, recipients, {{"state", "failed"}, {"reason", note}});
    prepare_notice(Event::failed, entry, recipients.front(), entry.reasons[recipients.front()].text + "; " + note);
}

void Queue::prepare_notice(Event event, const Entry& entry, std::uint32_t recipient, const std::string& reason) {
    if (entry.envelope.is_notice) return;
    const Message& message = entry.envelope.message;
    Notice notice{.event = event, .user = message.user, .sender = message.sender, .id = entry.id(), .reason = reason};
    for (const Part& part : entry.parts)
        // A thaw takes away the only hold that some mail had.
        if (!part.standing.holds.empty() && std::ranges::binary_search(part.recipients, recipient))
            notice.counter = part.standing.holds.front().counter().of_rule();
    if (notice.counter.key.empty()) notice.counter.key = "global";
    events_->add_notice(notice);
}

void Queue::strand(Entry& entry, const RecipientSet& recipients, const std::string& why) {
    if (entry.recipients([&](const Standing& standing) { return standing.note == why; }).empty()) ++events_->stranded;
    entry.change(recipients, [&](Standing& standing) { standing.strand(why, clock()); });
    log(LogLevel::warning, "keep", entry, recipients, {{"state", "manual"}, {"reason", why}});
    prepare_notice(Event::stranded, entry, recipients.front(), why);
}

bool Queue::strand_if_relay_is_gone(Entry& entry) {
    std::map<std::string, RecipientSet> lost;
    for (const auto& [recipients, standing] : entry.parts)
        if (standing.is_moving() && relay_of(standing.route()) == nullptr)
            std::ranges::copy(recipients, std::back_inserter(lost[standing.route()]));
    for (auto& [route, recipients] : lost) {
        std::ranges::sort(recipients);
        strand(entry, recipients, fmt::format("relay {} is gone", route));
    }
    return !lost.empty();
}

}  // namespace mailweir
