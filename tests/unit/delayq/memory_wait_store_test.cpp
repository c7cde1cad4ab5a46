// The wait store in memory, which `replay` uses, must release what the schedule would, and at the same times.
#include "delayq/backend/memory/memory_wait_store.hpp"

#include <rapidcheck/boost_test.h>

#include "delayq/backend/local/local_schedule.hpp"
#include "tests/unit/support/basics.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(replayed_turns)

struct Arrival {
    TimePoint at;
    std::vector<CounterId> lane;
};

// Each counter lets one message pass in five seconds.
struct Pace {
    // If it cannot go, the counter that it must wait for longest.
    std::optional<CounterId> try_release(std::size_t message, const std::vector<CounterId>& lane, TimePoint now) {
        const CounterId latest = std::ranges::max(lane, {}, [&](const CounterId& counter) { return free_at[counter]; });
        if (free_at[latest] > now) return latest;
        for (const CounterId& counter : lane) free_at[counter] = now + 5s;
        releases[message] = rfc3339(now);
        return std::nullopt;
    }

    std::map<CounterId, TimePoint> free_at;
    std::map<std::size_t, std::string> releases;
};

using Releases = std::map<std::size_t, std::string>;

Releases releases_from(WaitStore& store, const std::vector<Arrival>& arrivals,
                       const std::function<void(const std::string& id, const Arrival&)>& join,
                       const std::function<void(const Turn&)>& leave) {
    Pace pace;
    const WaitQueue waiting(store);
    const auto run = [&](TimePoint now) {
        for (bool more = true; more;) {
            const WaitQueue::Given given = waiting.next_turns("", now, {}, 1, 1);
            more = given.more || !given.turns.empty();
            for (const Turn& turn : given.turns) {
                const Lane& lane = turn.lanes.front();
                if (const auto blocker = pace.try_release(std::stoul(turn.id), lane.counters, now))
                    waiting.wait(turn, lane, *blocker, pace.free_at[*blocker]);
                else
                    leave(turn);
            }
        }
        waiting.forget_drained(waiting.drained_counters());
    };
    const auto run_until = [&](TimePoint time) {
        for (auto now = waiting.next_opening(""); now && *now <= time; now = waiting.next_opening("")) run(*now);
    };
    for (std::size_t i = 0; i < arrivals.size(); ++i) {
        run_until(arrivals[i].at);
        join(fmt::format("{:016}", i), arrivals[i]);
        run(arrivals[i].at);
    }
    run_until(TimePoint::max());
    return pace.releases;
}

Releases releases_in_replay(const std::vector<Arrival>& arrivals) {
    MemoryWaitStore store;
    return releases_from(
        store, arrivals,
        [&](const std::string& id, const Arrival& arrival) { store.join({"", arrival.lane}, id, arrival.at); },
        [&](const Turn& turn) { store.leave(turn.lanes.front(), turn.id); });
}

Releases releases_in_schedule(const std::vector<Arrival>& arrivals) {
    const Scratch scratch;
    LocalSchedule schedule(scratch.path() / "schedule", Log("delayq"));
    const auto join = [&](const std::string& id, const Arrival& arrival) {
        HeldRecipients held{{0}};
        for (const CounterId& counter : arrival.lane)
            held.holds.push_back({counter.rule, counter.key, HoldKind::paced});
        Entry entry =
            Entry::of("", {.id = id, .arrived = arrival.at, .message = mail("al@example.org"), .held = {held}}, {});
        schedule.put(entry);
    };
    return releases_from(schedule.wait_store(), arrivals, join,
                         [&](const Turn& turn) { schedule.forget(schedule.get(turn.id).value_or(Entry())); });
}

RC_BOOST_PROP(are_those_of_the_schedule, ()) {
    HandClock hand;
    std::vector<Arrival> arrivals(12);
    for (auto& [at, lane] : arrivals) {
        at = hand.now += *rc::gen::inRange(0, 3) * 1s;
        const int keys = *rc::gen::inRange(1, 8);
        for (int key = 0; key < 3; ++key)
            if ((keys >> key & 1) != 0) lane.push_back({"r", fmt::format("sender:{}", key)});
    }
    const auto expected = releases_in_schedule(arrivals);
    RC_ASSERT(expected.size() == arrivals.size());
    RC_ASSERT(releases_in_replay(arrivals) == expected);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
