// `replay` has its own model of the turns, which must release what the schedule would, and at the same times.
#include "replay/simulation/turns.hpp"

#include <rapidcheck/boost_test.h>

#include "delayq/backend/local/local_schedule.hpp"
#include "tests/unit/support/basics.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(replayed_turns)

using replay::Turns;

struct Arrival {
    TimePoint at;
    Turns::Lane lane;
};

// Each counter lets one message pass in five seconds.
struct Pace {
    // If it cannot go, the counter that it must wait for longest.
    std::optional<CounterId> try_release(std::size_t message, const Turns::Lane& lane, TimePoint now) {
        const CounterId latest = std::ranges::max(lane, {}, [&](const CounterId& counter) { return free_at[counter]; });
        if (free_at[latest] > now) return latest;
        for (const CounterId& counter : lane) free_at[counter] = now + 5s;
        releases[message] = rfc3339(now);
        return std::nullopt;
    }

    std::map<CounterId, TimePoint> free_at;
    std::map<std::size_t, std::string> releases;
};

std::map<std::size_t, std::string> releases_in_replay(const std::vector<Arrival>& arrivals) {
    Pace pace;
    Turns turns;
    const auto run_until = [&](TimePoint time) {
        for (auto now = turns.next_opening(); now && *now <= time; now = turns.next_opening()) {
            while (const auto ticket = turns.take_turn(*now)) {
                const Turns::Lane& lane = arrivals[ticket->first].lane;
                const auto blocker = pace.try_release(ticket->first, lane, *now);
                if (!blocker) continue;
                turns.join(lane, *ticket, *now);
                turns.wait(lane, *ticket, *blocker, pace.free_at[*blocker], *now);
            }
        }
    };
    for (std::size_t i = 0; i < arrivals.size(); ++i) {
        run_until(arrivals[i].at);
        turns.join(arrivals[i].lane, {i, 0}, arrivals[i].at);
    }
    run_until(TimePoint::max());
    return pace.releases;
}

std::map<std::size_t, std::string> releases_in_schedule(const std::vector<Arrival>& arrivals) {
    Pace pace;
    const Scratch scratch;
    LocalSchedule schedule(scratch.path() / "schedule", Log("delayq"));
    WaitQueue& lines = schedule.wait_queue();
    const auto run = [&](TimePoint now) {
        while (const auto turn = lines.next_turn("", now, {})) {
            if (const auto blocker = pace.try_release(std::stoul(turn->id), turn->lane.counters, now))
                lines.wait(*turn, *blocker, pace.free_at[*blocker]);
            else
                schedule.forget(schedule.get(turn->id).value_or(Entry()));
        }
    };
    const auto run_until = [&](TimePoint time) {
        for (auto now = lines.next_opening(""); now && *now <= time; now = lines.next_opening("")) run(*now);
    };
    for (std::size_t i = 0; i < arrivals.size(); ++i) {
        const auto& [at, lane] = arrivals[i];
        run_until(at);
        HeldRecipients held{{0}};
        for (const CounterId& counter : lane) held.holds.push_back({counter.rule, counter.key, HoldKind::paced});
        Entry entry = Entry::of(
            "", {.id = fmt::format("{:016}", i), .arrived = at, .message = mail("al@example.org"), .held = {held}}, {});
        schedule.put(entry);
        run(at);
    }
    run_until(TimePoint::max());
    return pace.releases;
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
