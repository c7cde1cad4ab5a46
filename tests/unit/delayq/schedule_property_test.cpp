// The two schedules, given the same steps, must give the same answers.
#include <rapidcheck/boost_test.h>

#include "delayq/backend/local/local_schedule.hpp"
#include "delayq/backend/shared/shared_schedule.hpp"
#include "tests/unit/support/redis_server.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(both_schedules)

Entry any_entry(int number, TimePoint now) {
    HeldRecipients held{{0}};
    const int keys = *rc::gen::inRange(0, 8);
    const std::string relay = *rc::gen::element<std::string>("", "", "other");
    for (int key = 0; key < 3; ++key)
        if ((keys >> key & 1) != 0)
            held.holds.push_back({"r", fmt::format("sender:\"a {}\"", key), HoldKind::paced, {}, relay});
    if (keys == 0) held.holds.push_back({"wait", "", HoldKind::fixed, *rc::gen::inRange(0, 9) * 1s});
    return Entry::of(
        "", {.id = fmt::format("{:016}", number), .arrived = now, .message = mail("al@example.org"), .held = {held}},
        {});
}

std::string view_of(Schedule& schedule, TimePoint now) {
    std::set<std::string> facts;
    for (const DrainedCounter& end : schedule.wait_queue().drained_counters()) facts.insert("ended " + end.counter.key);
    for (const CounterId& counter : schedule.wait_queue().overdue_counters(now)) facts.insert("overdue " + counter.key);
    for (const Entry& entry : schedule.due_by(now)) facts.insert("due " + entry.id());
    for (const auto& [state, backlog] : schedule.totals())
        facts.insert(
            fmt::format("{} {} {} {}", static_cast<int>(state), backlog.messages, backlog.size, backlog.oldest_id));
    return spaced(facts);
}

// Gives a turn, and then has the message leave, or wait for the counter at that place in its lane.
std::string take_turn(Schedule& schedule, const std::string& route, TimePoint now, std::size_t blocker) {
    const auto turn = schedule.wait_queue().next_turn(route, now, {});
    if (!turn) return "none until " + rfc3339(schedule.wait_queue().next_opening(route).value_or(now));
    if (blocker < turn->lane.counters.size()) {
        schedule.wait_queue().wait(*turn, turn->lane.counters[blocker], now + 5s);
    } else {
        Entry entry = schedule.get(turn->id).value_or(Entry());
        entry.parts.clear();
        schedule.put(entry);
    }
    schedule.wait_queue().end_turn(*turn);
    return turn->id;
}

RC_BOOST_PROP(give_the_same_turns, ()) {
    HandClock hand;
    const Scratch scratch;
    LocalSchedule local(scratch.path() / "schedule", Log("delayq"));
    ScheduleScript script(RedisServer::client(), random_token(10), 1h, hand.clock());
    SharedSchedule shared(script);
    RC_ASSERT(!shared.is_whole());
    shared.mark_whole();

    for (int step = 0; step < 25; ++step) {
        hand.now += *rc::gen::inRange(0, 3) * 1s;
        if (*rc::gen::arbitrary<bool>()) {
            Entry entry = any_entry(*rc::gen::inRange(0, 9) * 100 + step, hand.now);
            local.put(entry);
            shared.put(entry);
        } else {
            const std::string route = *rc::gen::element<std::string>("", "", "other");
            const auto blocker = *rc::gen::inRange<std::size_t>(0, 4);
            RC_ASSERT(take_turn(local, route, hand.now, blocker) == take_turn(shared, route, hand.now, blocker));
        }
    }
    RC_ASSERT(view_of(local, hand.now) == view_of(shared, hand.now));
}

BOOST_AUTO_TEST_CASE(the_shared_one_refuses_a_stale_change_and_a_message_that_is_gone) {
    ScheduleScript script(RedisServer::client(), random_token(10), 1h);
    SharedSchedule schedule(script);
    const Entry fresh = Entry::of("", {.id = std::string(16, 'A'), .held = {{{0}, {{"review"}}}}}, {});
    Entry ours = fresh;
    schedule.put(ours);
    Entry theirs = ours;
    schedule.put(theirs);
    BOOST_CHECK_THROW(schedule.put(ours), ScheduleConflict);

    theirs.parts.clear();
    schedule.put(theirs);
    ours = fresh;
    schedule.put(ours);
    BOOST_TEST(!schedule.contains(fresh.id()));
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
