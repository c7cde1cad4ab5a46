#include "replay/simulation/queue_model.hpp"

#include "limiter/decision/decide.hpp"

namespace mailweir::replay {
namespace {

constexpr std::size_t max_parts_kept = 100'000;

Turns::Lane lane_of(const std::vector<Hold>& holds) {
    Turns::Lane lane;
    for (const Hold& hold : holds)
        if (hold.kind == HoldKind::paced) lane.push_back(hold.counter());
    std::ranges::sort(lane);
    return lane;
}

// Such mail is only counted: it would never leave the model.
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

bool QueueModel::hold(const Message& message, const Verdict& verdict, Tally::Noted noted, TimePoint now) {
    if (stays_frozen(message, noted, now)) return true;
    const auto whole = std::make_shared<Whole>(Whole{.number = ++serial_,
                                                     .size = message.size,
                                                     .paid = paid_by(verdict.receipts, passing(message, verdict)),
                                                     .noted = std::move(noted),
                                                     .parts = 1});
    for (const HeldRecipients& held : verdict.held)
        for (const Hold& hold : held.holds)
            if (!hold.key.empty()) whole->keys.insert(hold.key);
    if (!std::ranges::all_of(verdict.held, needs_operator) && !has_room(*whole)) {
        take_back(verdict, store_);
        for (const HeldRecipients& held : verdict.held)
            for (const Hold& hold : held.holds) tally_.note(hold.counter(), Fate::queue_full, now, whole->noted);
        return false;
    }
    size_ += whole->size;
    for (const std::string& key : whole->keys) {
        ++shares_[key].messages;
        shares_[key].size += whole->size;
    }
    const Part all{whole, {.message = message, .arrived = now}, now};
    for (const HeldRecipients& held : verdict.held) put(all, held, std::nullopt, now);
    for (const HeldRecipients& held : verdict.held) clear_idle_backlog_flags(lane_of(held.holds), now);
    leave(*whole);
    return true;
}

bool QueueModel::stays_frozen(const Message& message, Tally::Noted& noted, TimePoint now) {
    const std::vector<std::string> keys = config_.rules.frozen_keys_of(message);
    for (const std::string& key : keys) tally_.note_frozen_mail(key, now, noted);
    return !keys.empty();
}

bool QueueModel::has_room(const Whole& whole) {
    const SpoolLimits& limits = config_.queue.limits;
    const auto is_full = [&](const std::string& key) {
        const Share share = shares_.contains(key) ? shares_.at(key) : Share();
        return share.messages >= limits.max_held || share.size + whole.size > limits.max_size_of_key();
    };
    if (size_ + whole.size > limits.max_size || std::ranges::any_of(whole.keys, is_full)) return false;
    overflowed_ = overflowed_ || parts_.size() >= max_parts_kept;
    return parts_.size() < max_parts_kept;
}

// Mail that has just had its turn comes with its ticket.
void QueueModel::put(const Part& from, const HeldRecipients& held, std::optional<Turns::Ticket> turn, TimePoint now) {
    std::optional<Duration> delay;
    for (const Hold& hold : held.holds) {
        tally_.note(hold.counter(), Fate::held, now, from.whole->noted);
        if (hold.kind == HoldKind::fixed) delay = std::max(delay.value_or(hold.wait), hold.wait);
    }
    if (needs_operator(held)) return;

    const Turns::Ticket ticket = turn && !parts_.contains(*turn) ? *turn : Turns::Ticket(from.whole->number, ++serial_);
    const Part& part = parts_[ticket] = {from.whole, part_of(from.mail, held), from.paced_since};
    ++part.whole->parts;
    if (delay) {
        delayed_.emplace(now + *delay, ticket);
        return;
    }
    const Turns::Lane lane = lane_of(part.mail.holds);
    turns_.join(lane, ticket, now);
    const Hold& longest = *std::ranges::max_element(held.holds, {}, &Hold::wait);
    if (turn) turns_.wait(lane, ticket, longest.counter(), now + longest.wait, now);
}

std::optional<TimePoint> QueueModel::next_due() const {
    std::optional<TimePoint> due = turns_.next_opening();
    if (!delayed_.empty()) keep_earliest(due, delayed_.begin()->first);
    return due;
}

void QueueModel::run(TimePoint now) {
    while (!delayed_.empty() && delayed_.begin()->first <= now)
        end_delay(delayed_.extract(delayed_.begin()).value().second, now);
    while (const auto ticket = turns_.take_turn(now)) try_release(*ticket, now);
    clear_idle_backlog_flags(turns_.take_deserted(), now);
}

void QueueModel::end_delay(Turns::Ticket ticket, TimePoint now) {
    Part& part = parts_.at(ticket);
    part.paced_since = now;
    if (const Turns::Lane lane = lane_of(part.mail.holds); lane.empty())
        try_release(ticket, now);
    else
        turns_.join(lane, ticket, now);
}

void QueueModel::try_release(Turns::Ticket ticket, TimePoint now) {
    Part part = std::move(parts_.extract(ticket).mapped());
    Whole& whole = *part.whole;
    if (stays_frozen(part.mail.message, whole.noted, now)) return leave(whole);
    part.mail.paid = whole.paid;
    if (now - part.paced_since > config_.queue.lifetime) {
        for (const CounterId& counter : lane_of(part.mail.holds)) tally_.note(counter, Fate::expired, now, whole.noted);
    } else if (const ReleaseVerdict release = decide_release(config_.rules, part.mail, store_, true);
               release.stranded.empty()) {
        const Verdict& verdict = release.verdict;
        const RecipientSet going = passing(part.mail.message, verdict);
        for (CounterId& counter : paid_by(verdict.receipts, going)) whole.paid.push_back(std::move(counter));
        if (!going.empty())
            for (const Hold& hold : part.mail.holds) tally_.note_wait(hold.counter(), now - part.mail.arrived);
        for (const HeldRecipients& held : verdict.held) put(part, held, ticket, now);
        for (const HeldRecipients& held : verdict.held) clear_idle_backlog_flags(lane_of(held.holds), now);
    }
    leave(whole);
}

void QueueModel::leave(Whole& whole) {
    if (--whole.parts > 0) return;
    size_ -= whole.size;
    for (const std::string& key : whole.keys) {
        Share& share = shares_.at(key);
        share.size -= whole.size;
        if (--share.messages == 0) shares_.erase(key);
    }
}

void QueueModel::clear_idle_backlog_flags(const std::vector<CounterId>& counters, TimePoint now) {
    for (const CounterId& counter : counters)
        if (!turns_.has_mail_at(counter)) store_.clear_backlog_flags({{counter, now}});
}

}  // namespace mailweir::replay
