#include "replay/simulation/queue_model.hpp"

#include "limiter/decision/facts.hpp"
#include "limiter/decision/learning.hpp"
#include "spool/spool_file.hpp"

namespace mailweir::replay {
namespace {

constexpr std::size_t max_parts_kept = 100'000;

// IDs sort by message and then by part. They are short enough for a string to hold them without an allocation.
// Each byte has its top bit set, since a PackedId ends at a zero.
std::string id_of_part(std::uint64_t message, std::uint64_t part) {
    std::string id;
    for (const std::uint64_t number : {message, part})
        for (int shift = 42; shift >= 0; shift -= 7) id.push_back(static_cast<char>(number >> shift | 0x80U));
    return id;
}

// Mail that waits for an operator is tallied but not kept, since it would never leave the model.
bool needs_operator(const HeldRecipients& held) {
    return std::ranges::count(held.holds, HoldKind::manual, &Hold::kind) > 0;
}

HeldMail part_of(HeldMail mail, const HeldRecipients& held) {
    const std::vector<std::string> all = std::exchange(mail.message.recipients, {});
    for (const std::uint32_t recipient : held.recipients) mail.message.recipients.push_back(all.at(recipient));
    for (const Hold& hold : held.holds)
        if (std::ranges::count(mail.holds, hold.counter(), &Hold::counter) == 0) mail.holds.push_back(hold);
    return mail;
}

RecipientSet passing(const Message& message, const Verdict& verdict) {
    return without(first_recipients(message.recipients.size()), verdict.all_held());
}

}  // namespace

Lane QueueModel::lane_of(const Part& part) {
    return {.counters = paced_counters(part.mail.holds), .owner = part.whole->owner, .level = part.mail.level};
}

void QueueModel::let_out(const Message& message, const RecipientSet& going, const Troubles& troubles) {
    tally_.note_let_out(going.size());
    record_outcomes(config_.rules, message, going, troubles, store_);
}

void QueueModel::hold(const Message& message, const Verdict& verdict, const Troubles& troubles, Tally::Noted noted,
                      TimePoint now) {
    if (stays_frozen(message, noted, now)) return;
    const Priority* priority = priority_of(config_.rules.priorities, message, config_.rules.addresses, now);
    const auto whole = std::make_shared<Whole>(
        Whole{.number = ++serial_,
              .size = least_file_size(message, verdict.held),
              .shares = shares_of(message, verdict.held, config_.rules.addresses),
              .paid = paid_by(verdict.receipts, passing(message, verdict)),
              .troubles = troubles,
              .noted = std::move(noted),
              .parts = 1,
              .owner = owner_of(message, config_.rules.addresses),
              .lifetime =
                  priority != nullptr ? priority->lifetime.value_or(config_.queue.lifetime) : config_.queue.lifetime});
    shares_.add(whole->size, whole->shares);
    const Part all{whole,
                   {.message = message, .arrived = now, .level = priority != nullptr ? priority->level : Level::normal},
                   now};
    for (const HeldRecipients& held : verdict.held) put(all, held, {}, now);
    clear_backlog_flags(now);
    leave(*whole);
}

bool QueueModel::stays_frozen(const Message& message, Tally::Noted& noted, TimePoint now) {
    const std::vector<std::string> keys = config_.rules.frozen_keys_of(message);
    for (const std::string& key : keys) tally_.note_frozen_mail(key, now, noted);
    return !keys.empty();
}

bool QueueModel::has_room(const Message& message, const Verdict& verdict, Tally::Noted& noted, TimePoint now) {
    // Such mail is not kept.
    if (std::ranges::all_of(verdict.held, needs_operator) || !config_.rules.frozen_keys_of(message).empty())
        return true;
    if (!shares_.objection_to(message, verdict.held, least_file_size(message, verdict.held), config_.queue.limits,
                              {})) {
        if (parts_.size() < max_parts_kept) return true;
        overflowed_ = true;
    }
    for (const HeldRecipients& held : verdict.held)
        for (const Hold& hold : held.holds) tally_.note(hold.counter(), Fate::queue_full, now, noted);
    return false;
}

void QueueModel::renew_backlog_flags(TimePoint now) {
    std::erase_if(outside_hours_, [&](const auto& counter_and_opening) { return counter_and_opening.second <= now; });
    for (const auto& [counter, opening] : outside_hours_) store_.renew_backlog_flags({counter});
    if (std::ranges::any_of(config_.rules.list, &Rule::reserve) && now >= next_renewal_) {
        store_.renew_backlog_flags(wait_queue_.overdue_counters(now));
        next_renewal_ = now + backlog_flag_grace / 3;
    }
}

// Mail that has just had its turn comes with its ID, which the first of its new parts keeps.
void QueueModel::put(const Part& from, const HeldRecipients& held, const Turn& turn, TimePoint now) {
    std::optional<Duration> delay;
    for (const Hold& hold : held.holds) {
        tally_.note(hold.counter(), Fate::held, now, from.whole->noted);
        if (hold.kind == HoldKind::fixed) delay = std::max(delay.value_or(hold.wait), hold.wait);
        if (hold.kind == HoldKind::paced) wait_queue_.record_backlog_flag("", hold.counter(), from.mail.arrived);
    }
    HeldMail mail = part_of(from.mail, held);
    count_backlogs(*from.whole, mail, true);
    if (needs_operator(held)) return;

    const PartId id = turn.id.empty() || parts_.contains(turn.id) ? id_of_part(from.whole->number, ++serial_) : turn.id;
    const Part& part = parts_[id] = {from.whole, std::move(mail), from.paced_since, from.lived};
    ++part.whole->parts;
    if (delay) {
        parts_.at(id).lived += now - from.paced_since;
        parts_.at(id).is_delayed = true;
        delayed_.emplace(now + *delay, id);
        for (const Hold& hold : part.mail.holds)
            if (const auto opening = config_.rules.release_hours.next_opening(hold.rule, now);
                opening && hold.kind == HoldKind::paced)
                outside_hours_[hold.counter()] = *opening;
        return;
    }
    const Lane lane = lane_of(part);
    wait_store_.join(lane, PackedId(id), part.mail.arrived);
    if (turn.id.empty())
        untried_since_ = now;
    else
        wait_queue_.wait({.id = id, .gates = turn.gates}, lane, held.holds, part.mail.arrived, now);
}

std::optional<TimePoint> QueueModel::next_due() {
    std::optional<TimePoint> due = wait_queue_.next_opening("");
    if (untried_since_) keep_earliest(due, *untried_since_);
    if (!delayed_.empty()) keep_earliest(due, delayed_.begin()->first);
    return due;
}

void QueueModel::run(TimePoint now) {
    untried_since_.reset();
    while (!delayed_.empty() && delayed_.begin()->first <= now)
        end_delay(delayed_.extract(delayed_.begin()).value().second, now);
    for (bool more = true; more;) {
        const WaitQueue::Given given = wait_queue_.next_turns("", now, {}, 1, 1);
        store_.renew_backlog_flags(given.to_flag);
        more = given.more || !given.turns.empty();
        for (const Turn& turn : given.turns) {
            try_release(turn, now);
            // It leaves its lane only now, or its owner would lose its place each time that it is held again.
            const auto kept = parts_.find(turn.id);
            if (kept == parts_.end() || kept->second.is_delayed || lane_of(kept->second) != turn.lanes.front())
                wait_store_.leave(turn.lanes.front(), PackedId(turn.id));
            if (kept != parts_.end()) clear_backlog_flags(now);
        }
    }
    clear_backlog_flags(now);
}

void QueueModel::end_delay(const PartId& id, TimePoint now) {
    Part& part = parts_.at(id);
    part.paced_since = now;
    part.is_delayed = false;
    if (const Lane lane = lane_of(part); lane.counters.empty())
        try_release({id}, now);
    else
        wait_store_.join(lane, PackedId(id), part.mail.arrived);
}

void QueueModel::try_release(const Turn& turn, TimePoint now) {
    Part part = std::move(parts_.extract(turn.id).mapped());
    Whole& whole = *part.whole;
    count_backlogs(whole, part.mail, false);
    if (stays_frozen(part.mail.message, whole.noted, now)) return leave(whole);
    part.mail.paid = whole.paid;
    if (part.lived + now - part.paced_since > whole.lifetime) {
        for (const CounterId& counter : lane_of(part).counters) tally_.note(counter, Fate::expired, now, whole.noted);
    } else if (const ReleaseVerdict release = decide_release(config_.rules, part.mail, store_, true);
               release.stranded.empty()) {
        const Verdict& verdict = release.verdict;
        const RecipientSet going = passing(part.mail.message, verdict);
        for (CounterId& counter : paid_by(verdict.receipts, going)) whole.paid.push_back(std::move(counter));
        if (!going.empty()) {
            if (!turn.lanes.empty()) wait_queue_.note_leaving(turn, verdict.receipts, now);
            for (const Hold& hold : part.mail.holds) tally_.note_wait(hold.counter(), now - part.mail.arrived);
            learn_from(config_.rules, std::array{SentMail::of(part.mail.message, going, now)}, store_);
            let_out(part.mail.message, going, whole.troubles);
        }
        part.mail.reserved = release.reserved;
        for (const HeldRecipients& held : verdict.held) {
            put(part, held, turn, now);
            part.mail.reserved.clear();  // only one part may have it refunded
        }
    }
    leave(whole);
}

void QueueModel::count_backlogs(Whole& whole, const HeldMail& part, bool joins) {
    std::map<CounterId, bool> stalled;
    for (const Hold& hold : part.holds)
        if (!hold.key.empty() && config_.rules.find(hold.rule)->freeze_backlog)
            stalled[{hold.rule, hold.key}] |= hold.stalled;
    for (const auto& [counter, is_stalled] : stalled) {
        if (joins ? whole.waiting[counter]++ > 0 : --whole.waiting[counter] > 0) continue;
        Backlog& backlog = backlogs_[counter];
        if (!joins) {
            const Backlog::Message gone = backlog.by_number.extract(whole.number).mapped();
            backlog.amounts -= gone.amounts;
            backlog.stalled -= gone.is_stalled ? 1 : 0;
            if (backlog.by_number.empty()) backlogs_.erase(counter);
            continue;
        }
        const Backlog::Message& added = backlog.by_number[whole.number] = {
            part.arrived, cost_of(part.message.size, part.message.recipients.size(), false),
            is_stalled || backlog.stalled > 0};
        backlog.amounts += added.amounts;
        backlog.stalled += added.is_stalled ? 1 : 0;
        const WaitingMail waiting{backlog.amounts, backlog.by_number.begin()->second.arrived,
                                  backlog.by_number.rbegin()->second.arrived, backlog.stalled > 0};
        if (judge_backlog(config_.rules, counter, waiting, store_) == BacklogVerdict::freeze)
            full_backlogs_.push_back(counter);
    }
}

void QueueModel::leave(Whole& whole) {
    if (--whole.parts == 0) shares_.remove(whole.size, whole.shares);
}

void QueueModel::clear_backlog_flags(TimePoint now) {
    std::vector<DrainedCounter> drained = wait_queue_.drained_counters();
    if (drained.empty()) return;
    wait_queue_.forget_drained(drained);
    // Here no mail is ever on its way from the milter to the queue, so no newer mail can need the flag.
    for (DrainedCounter& counter : drained) counter.newest = now;
    store_.clear_backlog_flags(drained);
}

}  // namespace mailweir::replay
