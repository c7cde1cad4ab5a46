#include "delayq/delivery/dispatcher.hpp"

#include <algorithm>

#include "common/base/random.hpp"
#include "delayq/delivery/outcome.hpp"

namespace mailweir {
namespace {

// From positions among the recipients that the limiter was asked about, to positions in the message.
void renumber(RecipientSet& positions, const RecipientSet& asked) {
    for (std::uint32_t& position : positions) position = asked.at(position);
}

}  // namespace

Dispatcher::Step Dispatcher::step(const std::string& route, bool connection_ready, TimePoint now) {
    if (stopping_ || queue_.messages().paused() || !unstored_.empty()) return {};
    if (!queue_.traits().releases_without_limiter && !limiter_.is_up()) return {};
    const WaitQueue wait_queue = queue_.schedule().wait_queue();
    const auto turn = wait_queue.next_turn(route, now, busy_);
    if (!turn) return {};
    try {
        Step step = take_turn(*turn, connection_ready, now);
        if (step.kind != Step::Kind::started) wait_queue.end_turn(*turn);
        return step;
    } catch (...) {
        wait_queue.end_turn(*turn);
        throw;
    }
}

Dispatcher::Step Dispatcher::take_turn(const Turn& turn, bool connection_ready, TimePoint now) {
    using Kind = Step::Kind;
    const std::string& route = turn.lane.route;
    Delivery delivery{.entry = queue_.schedule().get(turn.id).value_or(Entry()), .turn = turn};
    Entry& entry = delivery.entry;
    if (queue_.apply_decisions(entry)) {
        queue_.save(entry);
        return {Kind::moved_on};
    }
    const auto has_turn = [&](const Standing& standing) {
        return standing.phase == Phase::in_lane && entry.lane_of(standing) == turn.lane;
    };
    const auto part = std::ranges::find_if(entry.parts, has_turn, &Part::standing);
    if (part == entry.parts.end()) queue_.schedule().fail_on_stale_turn();
    delivery.standing = part->standing;
    // One report tells of all that has failed.
    delivery.recipients = part->standing.returning ? entry.recipients(has_turn) : part->recipients;
    if (!delivery.standing.returning && !entry.envelope.is_notice && !delivery.standing.is_held_by(passed_rule))
        delivery.recipients = ask_limiter(delivery, connection_ready, now);
    if (delivery.recipients.empty()) return {Kind::moved_on};
    if (!connection_ready) return {Kind::needs_connection};

    delivery.started = now;
    delivery.relay = queue_.relay_of(route)->name;
    delivery.secret = random_token(26);
    busy_.messages.insert(turn.id);
    for (const CounterId& counter : turn.lane.counters) busy_.gates.emplace(route, counter);
    return {Kind::started, deliveries_[turn.id] = std::make_shared<Delivery>(std::move(delivery))};
}

RecipientSet Dispatcher::ask_limiter(Delivery& delivery, bool charge, TimePoint now) {
    Entry& entry = delivery.entry;
    const RecipientSet& asked = delivery.recipients;
    auto answer = limiter_.ask(held_mail(entry, asked, delivery.standing), charge);
    delivery.uncounted = !answer || answer->undecided;
    if (delivery.uncounted && (delivery.standing.by_operator || !delivery.standing.limited)) return asked;
    if (delivery.uncounted || answer->frozen) {
        queue_.schedule().wait_queue().wait(delivery.turn, delivery.turn.lane.counters.front(),
                                            now + queue_.traits().wait_for_limiter);
        return {};
    }
    if (!answer->stranded.empty()) {
        queue_.strand(entry, asked, answer->stranded);
        queue_.save(entry);
        return {};
    }
    Verdict& verdict = answer->verdict;
    for (HeldRecipients& held : verdict.held) renumber(held.recipients, asked);
    for (Receipt& receipt : verdict.receipts) renumber(receipt.recipients, asked);
    RecipientSet going = without(asked, verdict.all_held());
    // Without the charge for those that go, it is not yet known how long the others must wait.
    if (!charge && !going.empty()) return going;

    if (!going.empty()) log_dry_runs(queue_.log().about(entry.envelope.queue_id), verdict);
    delivery.receipts = std::move(verdict.receipts);
    try {
        if (!verdict.held.empty())
            queue_.transact([&] {
                for (const HeldRecipients& held : verdict.held) put_back(entry, held, now);
            });
    } catch (...) {
        limiter_.refund(refunds_for(delivery.receipts, {}));
        throw;
    }
    return going;
}

void Dispatcher::put_back(Entry& entry, const HeldRecipients& held, TimePoint now) {
    Standing before;
    Standing after;
    entry.change(held.recipients, [&](Standing& standing) {
        before = standing;
        standing.hold(held, now, queue_.clock());
        after = standing;
    });
    if (after != before) queue_.save(entry);
    for (std::size_t i = before.holds.size(); i < after.holds.size(); ++i)
        queue_.log(LogLevel::info, "hold", entry, held.recipients, hold_fields(after.holds[i]));
    if (after.phase == Phase::in_lane)
        queue_.schedule().wait_queue().wait({entry.id(), entry.lane_of(after)}, held.holds, entry.envelope.arrived,
                                            now);
}

void Dispatcher::adopt_decision(const Delivery& delivery, const Decision& decision) {
    if (decision.revision <= delivery.entry.decision.revision) return;
    despite_conflicts([&] {
        auto entry = queue_.schedule().get(delivery.entry.id());
        if (!entry || decision.revision <= entry->decision.revision) return;
        entry->decision = decision;
        queue_.apply_decisions(*entry);
        queue_.save(*entry);
    });
}

bool Dispatcher::is_wanted(const Delivery& delivery) {
    try {
        queue_.freezes().refresh();
        auto entry = queue_.schedule().get(delivery.entry.id());
        if (entry) queue_.apply_decisions(*entry);
        return !stopping_ && entry && still_in_lane(*entry, delivery) == delivery.recipients &&
               queue_.schedule().wait_queue().keep_turn(delivery.turn) && !queue_.messages().paused();
    } catch (const QueueUnavailable&) {
        return false;
    }
}

void Dispatcher::keep_turns() {
    for (const auto& [id, delivery] : deliveries_) queue_.schedule().wait_queue().keep_turn(delivery->turn);
}

void Dispatcher::finish(const std::shared_ptr<const Delivery>& delivery, TransactionResult result, TimePoint now) {
    log_outcome(queue_, *delivery, result);
    if (delivery->standing.is_held_by(test_rule) && result.end != TransactionResult::End::untried) {
        const TransactionResult::OfRecipient worst = std::ranges::max(result.recipients);
        last_test_ = {delivery->entry.id(), delivery->relay, result.twin,
                      worst.fate == TransactionResult::Fate::delivered, worst.reason.text};
    }
    const RecipientSet reached = reached_by(*delivery, result);
    limiter_.refund(refunds_for(delivery->receipts, reached));
    if (delivery->uncounted && !reached.empty())
        limiter_.count_later(held_mail(delivery->entry, reached, delivery->standing));
    unstored_.emplace(delivery->entry.id(), std::move(result));
    try {
        store_outcomes(now);
    } catch (const QueueUnavailable&) {  // NOLINT(bugprone-empty-catch): store_outcomes() is called again at each step
    }
}

void Dispatcher::store_outcomes(TimePoint now) {
    while (!unstored_.empty()) {
        const auto& [id, result] = *unstored_.begin();
        const Delivery& delivery = *deliveries_.at(id);
        despite_conflicts([&, &answer = result] { store_outcome(queue_, delivery, answer, now); });
        queue_.schedule().wait_queue().end_turn(delivery.turn);
        busy_.messages.erase(id);
        for (const CounterId& counter : delivery.turn.lane.counters)
            busy_.gates.erase({delivery.turn.lane.route, counter});
        deliveries_.erase(id);
        unstored_.erase(unstored_.begin());
    }
}

bool Dispatcher::any_delivery(const std::function<bool(const Delivery&)>& test) const {
    return std::ranges::any_of(deliveries_, [&](const auto& named) { return test(*named.second); });
}

}  // namespace mailweir
