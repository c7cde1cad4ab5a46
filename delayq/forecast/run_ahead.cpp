#include "delayq/forecast/run_ahead.hpp"

#include <fmt/format.h>

#include "delayq/forecast/lines.hpp"
#include "delayq/forecast/related_mail.hpp"
#include "delayq/forecast/scratch_store.hpp"
#include "delayq/scheduler/wait_queue.hpp"
#include "limiter/decision/deferral.hpp"
#include "limiter/decision/learning.hpp"
#include "limiter/decision/release.hpp"

namespace mailweir {
namespace {

// Returns rules whose directives may end without harm to the real ones, if any of them has an end.
std::optional<Rules> with_own_directives(const Rules& rules, std::set<TimePoint>& ends) {
    const std::vector<Directive> all = rules.directives->all();
    for (const Directive& directive : all)
        if (directive.in_force && directive.until) ends.insert(*directive.until);
    if (ends.empty()) return std::nullopt;
    std::optional own(rules);
    own->directives = std::make_shared<Directives>();
    own->directives->merge(all);
    return own;
}

class RunAheadOfQueue {
public:
    RunAheadOfQueue(const Rules& rules, CounterStore& store, const RunAhead& request)
        : request_(request),
          own_rules_(with_own_directives(rules, directive_ends_)),
          rules_(own_rules_ ? *own_rules_ : rules),
          began_(store.now()),
          store_(
              store, rules_, [this] { return now_; },
              [this](const CounterId& counter) {
                  return wait_store_.is_awaited(counter) || outside_hours_.contains(counter);
              }) {
        result_.by_stretch.resize(request.stretches.size());
    }

    Departures run() && {
        const auto deadline = std::chrono::steady_clock::now() + time_to_run_ahead;
        try {
            follow_hours();
            enter_all();
            while (step() && result_.trouble.empty())
                if (std::chrono::steady_clock::now() > deadline)
                    result_.trouble = "too much mail waits in too many lines";
        } catch (const StoreUnavailable&) {
            result_.trouble = "the counters cannot be read";
        }
        if (request_.wants_only_expiry)
            for (std::vector<Departure>& departures : result_.by_stretch)
                std::erase_if(departures, [](const Departure& departure) { return !departure.expires; });
        return std::move(result_);
    }

private:
    // One message with all its parts, or one part of each message of a longer stretch.
    struct Job {
        std::uint32_t sample = 0;
        Entry entry;
        std::map<std::uint32_t, std::size_t> stretches;  // by recipient
        std::uint64_t messages = 1;
        std::uint64_t sent = 0;  // of a longer stretch: the recipients that have gone, of all its messages

        [[nodiscard]] std::uint64_t messages_sent() const { return messages == 1 ? 0 : sent / stretches.size(); }
    };
    // Mail that the limiter has held again.
    struct Wait {
        Lane lane;
        std::vector<Hold> holds;
    };

    [[nodiscard]] QueueTime clock() const { return request_.clock + (now_ - began_); }
    [[nodiscard]] Duration lifetime_of(const Entry& entry) const { return entry.lifetime.value_or(request_.lifetime); }

    void enter_all() {
        const std::vector<bool> is_related = related_entries(rules_, request_);
        result_.is_partial = std::ranges::count(is_related, false) > 0;
        std::map<std::uint32_t, Job> singles;
        for (std::size_t i = 0; i < request_.stretches.size(); ++i) {
            const auto& [sample, recipients, messages] = request_.stretches[i];
            if (!is_related.at(sample)) continue;
            Job longer{.messages = messages};
            Job& job = messages == 1 ? singles[sample] : longer;
            job.sample = sample;
            for (const std::uint32_t recipient : recipients) job.stretches[recipient] = i;
            if (messages > 1) enter(std::move(job));
        }
        for (auto& [sample, job] : singles) enter(std::move(job));
        wait_store_.restore_shares(request_.shares);
        place_lanes();
    }

    void place_lanes() {
        std::set<Lane> entered;
        for (const auto& [id, job] : jobs_) entered.merge(job.entry.lanes());
        // A gate opens when its head changes, so none is shut before all lanes stand where they should.
        std::set<CounterId> counters;
        for (const bool shuts : {false, true})
            for (LaneMove place : request_.lanes) {
                place.lane.route.clear();
                if (result_.is_partial && !entered.contains(place.lane)) continue;
                place.forced = true;
                if (!shuts || place.shut_until <= now_) place.shut_until.reset();
                if (place.shut_until) lines_.note_wait(place.counter.of_rule(), now_, *place.shut_until);
                wait_store_.move_lane(place);
                counters.insert(place.lane.counters.begin(), place.lane.counters.end());
            }
        for (const Entry& entry : request_.entries)
            for (const Charge& charge : entry.reserved) counters.insert(charge.counter);
        store_.fetch(counters);
    }

    void enter(Job job) {
        Entry& entry = job.entry = request_.entries.at(job.sample);
        const auto own = std::views::keys(job.stretches);
        entry.remove(without(entry.recipients(), {own.begin(), own.end()}));
        if (!has_entered_.insert(job.sample).second) entry.reserved.clear();
        for (Part& part : entry.parts)
            for (Hold& hold : part.standing.holds) {
                hold.relay.clear();  // here every relay takes mail at once, so one route serves
                if (hold.kind == HoldKind::fixed && part.standing.has_timer())
                    lines_.note_wait({hold.rule, hold.key}, now_, part.standing.due);
            }
        if (const auto leaving = request_.leaving.find(entry.id());
            leaving != request_.leaving.end() && job.messages == 1)
            depart(job, leaving->second, 1, now_);
        add(std::move(job));
    }

    void add(Job job) {
        const PackedId id(fmt::format("{:08x}{:08x}", job.sample, ++serial_));
        jobs_.emplace(id, Job{});
        change(id, [&](Job& place) { place = std::move(job); });
    }

    // Files the job anew after the change. Its old lanes are left last, so that its owner keeps its place.
    void change(PackedId id, const std::function<void(Job&)>& how) {
        Job& job = jobs_.at(id);
        const std::set<Lane> old_lanes = job.entry.lanes();
        if (const auto time = next_event_of(job.entry)) events_.erase({*time, id});
        for (const CounterId& counter : awaited_outside_hours(job.entry)) {
            outside_hours_.erase(outside_hours_.find(counter));
            wait_queue_.record_backlog_flag("", counter, now_);
        }
        how(job);
        job.entry.step_out_for_hours(rules_.release_hours, now_, clock());
        job.entry.remove(job.entry.recipients([](const Standing& standing) { return !standing.is_moving(); }));
        split_if_in_parts(job);

        const std::set<Lane> lanes = job.entry.lanes();
        for (const Lane& lane : lanes)
            if (!old_lanes.contains(lane)) wait_store_.join(lane, id, job.entry.envelope.arrived);
        for (const Lane& lane : old_lanes)
            if (!lanes.contains(lane)) wait_store_.leave(lane, id);
        if (const auto time = next_event_of(job.entry)) events_.emplace(*time, id);
        outside_hours_.merge(awaited_outside_hours(job.entry));
        if (job.entry.parts.empty()) jobs_.erase(id);
    }

    // These counters keep their backlog flags, as a HoursWatch sees to in the sidecar.
    [[nodiscard]] std::multiset<CounterId> awaited_outside_hours(const Entry& entry) const {
        std::multiset<CounterId> counters;
        for (const Part& part : entry.parts)
            for (const Hold& hold : part.standing.holds)
                if (hold.kind == HoldKind::paced && part.standing.awaits_hours() && rules_.release_hours.has(hold.rule))
                    counters.insert(hold.counter());
        return counters;
    }

    // The parts of a longer stretch go at their own paces, so each becomes a job.
    void split_if_in_parts(Job& job) {
        if (job.messages == 1 || job.entry.parts.empty() ||
            job.entry.parts.front().recipients.size() == job.stretches.size())
            return;
        const Job whole = job;
        for (const Part& part : whole.entry.parts) {
            Job one = whole;
            one.entry.parts = {part};
            one.sent = whole.messages_sent() * part.recipients.size();
            std::erase_if(one.stretches,
                          [&](const auto& named) { return !std::ranges::binary_search(part.recipients, named.first); });
            if (&part == &whole.entry.parts.front()) {
                job = std::move(one);
            } else {
                one.entry.reserved.clear();
                new_jobs_.push_back(std::move(one));
            }
        }
    }

    // When a timer or the lifetime ends.
    [[nodiscard]] std::optional<TimePoint> next_event_of(const Entry& entry) const {
        std::optional<TimePoint> time = entry.due();
        if (const auto birth = entry.birth())
            keep_earliest(time, began_ + (*birth + lifetime_of(entry) - request_.clock));
        return time;
    }

    // Does the next thing, and returns whether there was any.
    bool step() {
        for (Job& job : std::exchange(new_jobs_, {})) add(std::move(job));
        if (!events_.empty() && events_.begin()->first <= now_) {
            change(events_.begin()->second, [this](Job& job) { let_time_act_on(job); });
            return true;
        }
        clear_backlog_flags();
        const WaitQueue::Given given = wait_queue_.next_turns("", now_, {}, 1, 1);
        for (const Turn& turn : given.turns) {
            std::vector<Wait> waits;
            change(PackedId(turn.id), [&](Job& job) { waits = try_release(turn, job); });
            // A gate whose head has changed by this turn stays open.
            for (const auto& [lane, holds] : waits)
                wait_queue_.wait(has_sent_ ? Turn{turn.id} : turn, lane, holds, now_, now_);
        }
        return given.more || !given.turns.empty() || let_time_pass();
    }

    void let_time_act_on(Job& job) {
        job.entry.end_timers(now_, clock());
        const RecipientSet expired = job.entry.recipients([&](const Standing& standing) {
            return standing.ages() && standing.birth() + lifetime_of(job.entry) <= clock();
        });
        if (!expired.empty()) depart(job, expired, job.messages, now_, true);
    }

    bool let_time_pass() {
        if (jobs_.empty()) return false;
        std::optional<TimePoint> next = wait_queue_.next_opening("");
        if (!events_.empty()) keep_earliest(next, events_.begin()->first);
        if (!directive_ends_.empty()) keep_earliest(next, *directive_ends_.begin());
        if (next_change_of_hours_) keep_earliest(next, *next_change_of_hours_);
        if (!next) return false;
        now_ = std::max(now_, *next);
        if (next_change_of_hours_ && *next_change_of_hours_ <= now_) follow_hours();
        if (directive_ends_.empty() || *directive_ends_.begin() > now_) return true;
        directive_ends_.erase(directive_ends_.begin());
        rules_.directives->end_lapsed(now_);
        for (const CounterId& counter : wait_queue_.full_counters()) wait_queue_.open(counter);
        return true;
    }

    void follow_hours() {
        next_change_of_hours_.reset();
        for (const auto& [rule, of_rule] : rules_.release_hours.by_rule)
            if (const auto time = of_rule.hours.next_change(now_, of_rule.zone))
                keep_earliest(next_change_of_hours_, *time);
        for (auto job = jobs_.begin(); job != jobs_.end();) change((job++)->first, [](Job&) {});
    }

    void clear_backlog_flags() {
        std::vector<DrainedCounter> drained = wait_queue_.drained_counters();
        if (drained.empty()) return;
        wait_queue_.forget_drained(drained);
        for (DrainedCounter& counter : drained) counter.newest = now_;
        store_.clear_backlog_flags(drained);
    }

    std::vector<Wait> try_release(const Turn& turn, Job& job) {
        Entry& entry = job.entry;
        const auto [asked, standing] = entry.first_parts_in(turn.lanes);
        HeldMail mail = held_mail(entry, asked, standing);
        mail.reserved = std::exchange(entry.reserved, {});
        // The next try of deferred mail is left to chance.
        const bool is_left_to_chance = is_deferred(standing.holds) && !standing.by_operator;
        ReleaseVerdict release;
        if (!is_left_to_chance && !entry.is_outside_rules(standing))
            release = decide_release(rules_, mail, store_, true);
        if (release.undecided) throw StoreUnavailable();
        if (is_left_to_chance || release.outdated || !release.stranded.empty()) {
            entry.remove(asked);
            return {};
        }
        Verdict& verdict = release.verdict;
        entry.reserved = std::move(release.reserved);
        for (HeldRecipients& held : verdict.held) renumber(held.recipients, asked);
        for (Receipt& receipt : verdict.receipts) renumber(receipt.recipients, asked);
        const RecipientSet going = without(asked, verdict.all_held());
        // Recipients of a longer stretch that wait for nothing new are just the next in its stream of recipients.
        const bool is_stream = job.messages > 1 && has_same_holds(standing, verdict.held);
        if (is_stream && !verdict.held.empty()) verdict.held.front().recipients = asked;
        std::vector<Wait> waits = hold_again(entry, verdict.held);
        has_sent_ = !going.empty();
        if (has_sent_) send(turn, job, going, verdict.receipts, is_stream);
        return waits;
    }

    static bool has_same_holds(const Standing& standing, const std::vector<HeldRecipients>& held) {
        const auto is_known = [&](const Hold& hold) {
            return hold.kind == HoldKind::paced &&
                   std::ranges::count(standing.holds, hold.counter(), &Hold::counter) > 0;
        };
        return held.empty() || (held.size() == 1 && std::ranges::all_of(held.front().holds, is_known));
    }

    std::vector<Wait> hold_again(Entry& entry, std::vector<HeldRecipients>& held) {
        std::vector<RecipientSet> groups;
        for (HeldRecipients& group : held) {
            groups.push_back(group.recipients);
            for (Hold& hold : group.holds) hold.relay.clear();
            const Hold& slowest = *std::ranges::max_element(group.holds, {}, &Hold::wait);
            lines_.note_wait({slowest.rule, slowest.key}, now_, now_ + slowest.wait);
        }
        std::vector<Wait> waits;
        if (groups.empty()) return waits;
        entry.change(groups, [&](std::size_t group, Standing& standing) {
            standing.hold(held[group], now_, clock());
            if (standing.phase == Phase::in_lane) waits.push_back({entry.lane_of(standing), held[group].holds});
        });
        return waits;
    }

    // Lets the recipients go, and in a stream as many more as may go in one bundle.
    void send(const Turn& turn, Job& job, const RecipientSet& going, const std::vector<Receipt>& receipts,
              bool is_stream) {
        std::uint64_t& turns_had = turns_had_[turn.lanes.front()];
        // With many lanes, each must take fewer steps.
        const std::uint64_t divisor = std::clamp<std::uint64_t>(8000 / turns_had_.size(), 8, 64);
        const std::uint64_t all = job.messages * job.stretches.size();
        const std::uint64_t bundle = is_stream ? std::min((all - job.sent) / going.size(), turns_had / divisor) : 1;
        const ScratchStore::Repeated more =
            bundle > 1 ? store_.repeat(charges_of_all(job, receipts), bundle - 1) : ScratchStore::Repeated{0, now_};
        turns_had += 1 + more.times;
        wait_queue_.note_leaving(turn, receipts, now_, 1 + more.times);
        if (job.messages == 1) {
            std::ranges::move(paid_by(receipts, going), std::back_inserter(job.entry.envelope.paid));
            learn_from(rules_, std::array{SentMail::of(job.entry.envelope.message, going, now_)}, store_);
            return depart(job, going, 1, now_);
        }
        if (!is_stream) return;  // its parts become jobs, which are asked again
        const std::uint64_t sent = std::min(job.sent + (1 + more.times) * going.size(), all);
        if (sent / job.stretches.size() > job.messages_sent())
            depart(job, job.entry.recipients(), sent / job.stretches.size(), more.until);
        job.sent = sent;
    }

    // Returns the charges that the other messages of the stretch would cause too. They have other recipients.
    [[nodiscard]] std::vector<Charge> charges_of_all(const Job& job, const std::vector<Receipt>& receipts) const {
        std::vector<Charge> charges;
        for (const Receipt& receipt : receipts) {
            const CounterId line = receipt.charge.counter.of_rule();
            const auto is_for_line = [&](const Hold& hold) { return hold.rule == line.rule && hold.key == line.key; };
            if (receipt.charge.values.empty() &&
                (!rules_.find(line.rule)->has_key_of_recipient() ||
                 std::ranges::any_of(job.entry.parts.front().standing.holds, is_for_line)))
                charges.push_back(receipt.charge);
        }
        return charges;
    }

    // These recipients are done with, in the job's messages up to this many.
    void depart(Job& job, const RecipientSet& recipients, std::uint64_t up_to, TimePoint until, bool expires = false) {
        const std::uint64_t first = job.messages_sent();
        for (const Part& part : job.entry.parts) {
            std::map<std::size_t, RecipientSet> by_stretch;
            for (const std::uint32_t recipient : part.recipients)
                if (std::ranges::binary_search(recipients, recipient))
                    by_stretch[job.stretches.at(recipient)].push_back(recipient);
            for (auto& [stretch, some] : by_stretch) {
                Departure& departure = result_.by_stretch[stretch].emplace_back(
                    Departure{first, up_to - first, std::move(some), now_, until, expires});
                lines_.note_departure(departure, part.standing.holds, job.entry.envelope.message.size,
                                      job.messages == 1 ? std::optional(job.sample) : std::nullopt);
            }
        }
        if (up_to == job.messages) job.entry.remove(recipients);
    }

    const RunAhead& request_;
    std::set<TimePoint> directive_ends_;
    std::optional<Rules> own_rules_;
    const Rules& rules_;
    TimePoint began_;
    TimePoint now_ = began_;
    std::optional<TimePoint> next_change_of_hours_;
    WaitStore wait_store_;
    WaitQueue wait_queue_{wait_store_};
    ScratchStore store_;
    std::map<PackedId, Job> jobs_;
    std::vector<Job> new_jobs_;
    std::set<std::pair<TimePoint, PackedId>> events_;
    std::set<std::uint32_t> has_entered_;  // the samples whose reservation a job has
    std::multiset<CounterId> outside_hours_;
    Lines lines_;
    std::map<Lane, std::uint64_t> turns_had_;
    bool has_sent_ = false;  // in the last turn
    std::uint32_t serial_ = 0;
    Departures result_;
};

}  // namespace

Departures run_ahead(const Rules& rules, CounterStore& store, const RunAhead& request) {
    return RunAheadOfQueue(rules, store, request).run();
}

}  // namespace mailweir
