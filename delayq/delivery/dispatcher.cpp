#include "delayq/delivery/dispatcher.hpp"

#include <algorithm>

#include "common/base/random.hpp"
#include "delayq/delivery/outcome.hpp"
#include "delayq/delivery/put_back.hpp"
#include "delayq/model/report_address.hpp"
#include "limiter/decision/dry_run.hpp"

namespace mailweir {
namespace {

// A message that cannot be read keeps its place for this many tries, which take about a minute. Then it steps aside, as
// if the relay had deferred it.
constexpr std::uint32_t tries_in_place = 7;
constexpr BackOff wait_to_read_again{std::chrono::milliseconds(500), std::chrono::seconds(30)};

bool needs_no_verdict(const Standing& standing) {
    return standing.by_operator || !standing.limited;
}

HeldMail mail_of(const Delivery& delivery, const RecipientSet& recipients) {
    HeldMail mail = held_mail(delivery.entry, recipients, delivery.standing);
    mail.last_turn = delivery.turn.last_turn;
    return mail;
}

}  // namespace

Dispatcher::Taken Dispatcher::take_turns(const std::string& route, Wanted wanted, TimePoint now) {
    Taken taken;
    if (route.empty()) found_no_turn_ = false;
    if (wanted.ready + wanted.checks == 0 || is_asking_ || stopping_ || fails_to_store_ || queue_.messages().paused())
        return taken;
    if (!queue_.traits().releases_without_limiter && !limiter_.is_up()) return taken;
    auto [turns, more, to_flag] = queue_.schedule().take_turns(route, now, busy_, wanted.ready + wanted.checks,
                                                               queue_.relay_of(route)->key_connections());
    taken.more = more;
    if (route.empty()) found_no_turn_ = turns.empty() && !more;
    std::ranges::move(queue_.events().take_resumed(), std::back_inserter(to_flag));
    if (!to_flag.empty()) limiter_.update_backlog_flags(std::move(to_flag), {}, [](bool) {});
    for (const Turn& turn : turns) busy_.emplace(turn.id, turn.lanes);
    std::size_t& ready = ready_[route] = taken.ready = std::min(wanted.ready, turns.size());
    auto place = round_.begin();
    for (auto turn = turns.begin(); turn != turns.end(); ++turn) {
        try {
            if (auto pending = prepare(*turn, ready > 0)) {
                pending->is_ready = !pending->question && ready > 0;
                ready -= pending->is_ready ? 1U : 0U;
                // The limiter gives room in the round's order, and other routes' turns may wait for the same keys.
                while (place != round_.end() && queue_.schedule().wait_queue().goes_before(place->delivery.turn, *turn))
                    ++place;
                place = std::next(round_.insert(place, std::move(*pending)));
                continue;
            }
        } catch (...) {
            to_end_.insert(to_end_.end(), turn, turns.end());
            abandon_round();
            throw;
        }
        // Its lane may have changed, and newer mail of the round must not get ahead of it.
        to_end_.insert(to_end_.end(), turn, turns.end());
        taken.more = true;
        break;
    }
    return taken;
}

std::optional<Dispatcher::Pending> Dispatcher::prepare(const Turn& turn, bool has_connection) {
    Pending pending{{.entry = queue_.schedule().entry_at_start_of(turn).value_or(Entry()), .turn = turn}};
    Delivery& delivery = pending.delivery;
    Entry& entry = delivery.entry;
    if (queue_.apply_decisions(entry)) {
        queue_.save(entry);
        return std::nullopt;
    }
    Part part = entry.first_parts_in(turn.lanes);
    delivery.recipients = std::move(part.recipients);
    delivery.standing = std::move(part.standing);
    if (delivery.recipients.empty()) queue_.schedule().fail_on_stale_turn();
    // The message is out of the front until its turn ends, so its other lanes must keep its owner's newer mail back
    // too.
    const std::set<Lane> lanes = entry.lanes();
    busy_.at(turn.id).assign(lanes.begin(), lanes.end());
    if (entry.is_outside_rules(delivery.standing)) return pending;
    // A check would find the message's own reservation in the way, so it waits for a connection.
    if (!has_connection && !entry.reserved.empty()) return pending;

    pending.question = {mail_of(delivery, delivery.recipients), turn.lanes.front().route};
    if (!limiter_.is_up()) return pending;
    // The reservation is struck off first, so that no crash can have it refunded twice.
    pending.question->mail.reserved = std::exchange(entry.reserved, {});
    if (!pending.question->mail.reserved.empty()) queue_.schedule().put(entry);
    return pending;
}

void Dispatcher::ask() {
    if (is_asking_ || round_.empty()) return;
    std::vector<ReleaseQuestion> questions;
    for (Pending& pending : round_)
        if (pending.question) questions.push_back(std::move(*pending.question));
    is_asking_ = true;
    has_answers_ = questions.empty();
    if (has_answers_) return;
    limiter_.ask({.questions = std::move(questions), .ready = ready_}, [this](std::optional<AskReleases::Reply> reply) {
        AskReleases::Reply verdicts = std::move(reply).value_or(AskReleases::Reply());
        auto verdict = verdicts.begin();
        for (Pending& pending : round_)
            if (pending.question && verdict != verdicts.end()) pending.answer = std::move(*verdict++);
        has_answers_ = true;
    });
}

std::optional<Dispatcher::Round> Dispatcher::collect(TimePoint now) {
    if (!has_answers()) return std::nullopt;
    assign_connections();
    Round round;
    std::vector<RecipientSet> going;
    try {
        const auto apply_all = [&] {
            for (Pending& pending : round_)
                going.push_back(pending.question ? apply_answer(pending, now) : pending.delivery.recipients);
        };
        const auto holds_some = [](const Pending& pending) {
            return pending.answer && !pending.answer->verdict.held.empty();
        };
        std::ranges::any_of(round_, holds_some) ? queue_.transact(apply_all) : apply_all();
    } catch (...) {
        abandon_round();
        throw;
    }
    for (std::size_t i = 0; i < round_.size(); ++i) {
        Delivery& delivery = round_[i].delivery;
        delivery.recipients = std::move(going[i]);
        const std::string& route = delivery.turn.lanes.front().route;
        // A reload may have taken the relay away while the limiter was asked.
        if (!delivery.recipients.empty() && round_[i].is_ready && !stopping_ && queue_.relay_of(route) != nullptr) {
            if (round_[i].answer) delivery.receipts = std::move(round_[i].answer->verdict.receipts);
            round.started.push_back(start(std::move(delivery), now));
            continue;
        }
        if (round_[i].answer) limiter_.refund(refunds_for(round_[i].answer->verdict.receipts, {}));
        if (delivery.recipients.empty())
            ++round.put_back;
        else
            round.routes_needing_connection.insert(route);
        to_end_.push_back(std::move(delivery.turn));
    }
    round_.clear();
    is_asking_ = false;
    return round;
}

// The limiter has chosen which of its mail gets a connection. What is left is for mail that may go without a verdict.
void Dispatcher::assign_connections() {
    for (Pending& pending : round_) {
        if (!pending.answer || !pending.answer->charged) continue;
        pending.is_ready = true;
        --ready_[pending.delivery.turn.lanes.front().route];
    }
    for (Pending& pending : round_) {
        std::size_t& ready = ready_[pending.delivery.turn.lanes.front().route];
        if (ready == 0 || !pending.question || (pending.answer && !pending.answer->undecided) ||
            !needs_no_verdict(pending.delivery.standing))
            continue;
        pending.is_ready = true;
        --ready;
    }
}

RecipientSet Dispatcher::apply_answer(Pending& pending, TimePoint now) {
    Delivery& delivery = pending.delivery;
    const RecipientSet& asked = delivery.recipients;
    delivery.uncounted = !pending.answer || pending.answer->undecided;
    if (delivery.uncounted && needs_no_verdict(delivery.standing)) return asked;
    if (!pending.answer || pending.answer->undecided || pending.answer->outdated) {
        // A freeze or an approval concerns only this message, so it must not shut a gate at which another is the head.
        const Turn turn = pending.answer && pending.answer->outdated ? Turn{delivery.turn.id} : delivery.turn;
        for (const Lane& lane : delivery.turn.lanes)
            queue_.schedule().wait_queue().wait(turn, lane, gate_in(delivery.turn, lane),
                                                now + queue_.traits().wait_for_limiter);
        return {};
    }
    ReleaseVerdict& answer = *pending.answer;
    Verdict& verdict = answer.verdict;
    for (HeldRecipients& held : verdict.held) renumber(held.recipients, asked);
    for (Receipt& receipt : verdict.receipts) renumber(receipt.recipients, asked);
    const bool is_judged = !answer.skipped && answer.stranded.empty();
    RecipientSet going = is_judged ? without(asked, verdict.all_held()) : RecipientSet();
    // Without the charge for those that go, it is not yet known how long the others must wait.
    if (!pending.is_ready && !going.empty()) return going;

    for (DryRun& dry_run : going.empty() ? std::span<DryRun>() : verdict.dry_runs) {
        renumber(dry_run.recipients, asked);
        if (dry_run.is_news)
            queue_.log().about(delivery.entry.envelope.queue_id).info("dry_run", dry_run_fields(dry_run));
        queue_.note_in_history(HistoryEvent::Kind::dry_run, delivery.entry, dry_run.recipients,
                               dry_run_fields(dry_run));
    }
    if (going != asked) put_back(queue_, delivery, answer, now);
    return going;
}

std::shared_ptr<const Delivery> Dispatcher::start(Delivery delivery, TimePoint now) {
    delivery.started = now;
    delivery.relay = queue_.relay_of(delivery.turn.lanes.front().route)->name;
    delivery.secret = random_token(26);
    attempts_.add(delivery.secret, delivery.standing.returning ? "" : delivery.entry.envelope.message.sender);
    if (delivery.standing.returning)
        delivery.report_to = report_address(delivery.entry.envelope, queue_.settings().addresses);
    queue_.schedule().wait_queue().note_leaving(delivery.turn, delivery.receipts, now);
    const std::string id = delivery.turn.id;
    unsent_.insert(id);
    return deliveries_[id] = std::make_shared<Delivery>(std::move(delivery));
}

// None of the round's messages goes, so all that was charged for them is refunded.
void Dispatcher::abandon_round() {
    for (Pending& pending : round_) {
        if (pending.answer) limiter_.refund(refunds_for(pending.answer->verdict.receipts, {}));
        to_end_.push_back(std::move(pending.delivery.turn));
    }
    round_.clear();
    is_asking_ = false;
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
        auto entry = queue_.schedule().keep_turn_and_get(delivery.turn);
        if (entry) queue_.apply_decisions(*entry);
        const bool wanted = !stopping_ && entry && still_in_lane(*entry, delivery) == delivery.recipients &&
                            !queue_.messages().paused();
        if (wanted) unsent_.erase(delivery.turn.id);
        return wanted;
    } catch (const QueueUnavailable&) {
        return false;
    }
}

void Dispatcher::stop() {
    stopping_ = true;
    refunded_at_stop_ = std::exchange(unsent_, {});
    for (const std::string& id : refunded_at_stop_) limiter_.refund(refunds_for(deliveries_.at(id)->receipts, {}));
}

void Dispatcher::keep_turns() {
    Schedule& schedule = queue_.schedule();
    for (const auto& [id, delivery] : deliveries_) schedule.keep_turn(delivery->turn);
    for (const Pending& pending : round_) schedule.keep_turn(pending.delivery.turn);
    for (const auto& [id, unreadable] : unreadable_)
        if (unreadable.turn) schedule.keep_turn(*unreadable.turn);
}

void Dispatcher::finish(const std::shared_ptr<const Delivery>& delivery, DeliveryResult result, TimePoint now) {
    const std::string& id = delivery->turn.id;
    attempts_.remove(delivery->secret);
    if (result.is_unreadable && ++unreadable_[id].tries < tries_in_place) {
        result.end = TransactionResult::End::untried;
        unreadable_[id].next_try = now + wait_to_read_again.after(unreadable_[id].tries);
        queue_.log(LogLevel::warning, "retry", delivery->entry, delivery->recipients, {{"reason", result.trouble}});
    } else {
        unreadable_.erase(id);
    }
    log_outcome(queue_, *delivery, result);
    if (PassedLog* passed = queue_.events().passed; passed != nullptr && passed->is_on())
        note_passed(*passed, *delivery, result);
    if (delivery->standing.is_held_by(test_rule) && result.end != TransactionResult::End::untried) {
        const TransactionResult::OfRecipient worst = std::ranges::max(result.recipients);
        last_test_ = {id, delivery->relay, result.twin, worst.fate == TransactionResult::Fate::delivered,
                      worst.reason.text};
    }
    const RecipientSet reached = reached_by(*delivery, result);
    unsent_.erase(id);
    if (!refunded_at_stop_.contains(id)) limiter_.refund(refunds_for(delivery->receipts, reached));
    if (delivery->uncounted && !reached.empty()) limiter_.count_later(mail_of(*delivery, reached));
    if (!reached.empty() && !delivery->standing.returning && !delivery->entry.envelope.is_notice)
        limiter_.note_delivered(delivery->entry.envelope, reached, std::ranges::min(result.recipients).reason.text,
                                !delivery->standing.route().empty());
    finished_.push_back({delivery, std::move(result), now});
}

void Dispatcher::start_storing() {
    std::ranges::move(std::exchange(finished_, {}), std::back_inserter(*storing_));
    if (storing_->empty()) return;
    const auto store = [outcomes = storing_](Queue& queue) {
        const auto store_all = [&] {
            for (const Finished& finished : *outcomes)
                despite_conflicts([&] { store_outcome(queue, *finished.delivery, finished.result, finished.at); });
        };
        const auto is_done = [](const Finished& finished) {
            return has_delivered_all(*finished.delivery, finished.result);
        };
        std::ranges::all_of(*outcomes, is_done) ? queue.transact_lazily(store_all) : queue.transact(store_all);
    };
    const auto changes_only_schedule = [](const Finished& finished) { return finished.result.is_removed; };
    stored_ = threads_.run(store, std::ranges::all_of(*storing_, changes_only_schedule));
}

void Dispatcher::finish_storing() {
    fails_to_store_ = true;
    stored_.get();
    fails_to_store_ = false;
    for (const Finished& finished : std::exchange(*storing_, {})) {
        const Turn& turn = finished.delivery->turn;
        if (const auto unreadable = unreadable_.find(turn.id); unreadable != unreadable_.end())
            unreadable->second.turn = turn;
        else
            to_end_.push_back(turn);
        deliveries_.erase(turn.id);
    }
}

void Dispatcher::store_outcomes(TimePoint now) {
    if (is_ready(stored_)) finish_storing();
    if (!stored_.valid()) start_storing();
    if (is_ready(stored_)) finish_storing();
    for (auto& [id, unreadable] : unreadable_)
        if (unreadable.turn && unreadable.next_try <= now) to_end_.push_back(*std::exchange(unreadable.turn, {}));
    // What is left of a message that an operator has taken out of its lane.
    std::erase_if(unreadable_, [&](const auto& named) { return named.second.next_try < now - std::chrono::hours(1); });

    if (to_end_.empty()) return;
    queue_.schedule().end_turns(to_end_);
    for (const Turn& turn : std::exchange(to_end_, {})) busy_.erase(turn.id);
}

std::map<std::string, RecipientSet> Dispatcher::leaving() const {
    std::map<std::string, RecipientSet> leaving;
    for (const auto& [id, delivery] : deliveries_) leaving[id] = delivery->recipients;
    return leaving;
}

std::optional<TimePoint> Dispatcher::next_wake() const {
    std::optional<TimePoint> wake;
    for (const auto& [id, unreadable] : unreadable_)
        if (unreadable.turn) keep_earliest(wake, unreadable.next_try);
    return wake;
}

}  // namespace mailweir
