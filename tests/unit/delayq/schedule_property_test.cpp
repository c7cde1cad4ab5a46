// The two schedules, given the same steps, must give the same answers.
#include <rapidcheck/boost_test.h>

#include "common/base/random.hpp"
#include "common/storage/record.hpp"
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
    Entry entry = Entry::of("",
                            {.id = fmt::format("{:016}", number),
                             .arrived = now + number * 1us,
                             .message = mail("al@example.org"),
                             .held = {held}},
                            {});
    entry.ordered_by = *rc::gen::element<std::string>("al", "bo", "cy");
    for (Tag tag = 1; tag <= 3; ++tag)
        if (*rc::gen::arbitrary<bool>()) entry.tags.push_back(tag);
    return entry;
}

std::string view_of(Schedule& schedule, TimePoint now) {
    std::set<std::string> facts;
    for (const DrainedCounter& end : schedule.wait_queue().drained_counters()) facts.insert("ended " + end.counter.key);
    for (const CounterId& counter : schedule.wait_queue().overdue_counters(now)) facts.insert("overdue " + counter.key);
    for (const Entry& entry : schedule.due_by(now)) facts.insert("due " + entry.id());
    for (const Entry& entry : schedule.after(fmt::format("{:016}", 300), std::vector<Tag>{1, 2}))
        facts.insert("tagged " + entry.id());
    facts.insert(fmt::format("{} with a tag, up to {}", schedule.count_with(3), schedule.newest_id()));
    for (const auto& [state, backlog] : schedule.totals())
        facts.insert(
            fmt::format("{} {} {} {}", static_cast<int>(state), backlog.messages, backlog.size, backlog.oldest_id));
    return spaced(facts);
}

// A schedule with the turns that are under way.
struct Turns {
    std::string take(const std::string& route, TimePoint now, std::size_t wanted, std::size_t per_key) {
        Texts ids;
        WaitQueue::Given given = schedule.take_turns(route, now, busy, wanted, per_key);
        for (Turn& turn : given.turns) {
            ids.push_back(turn.id);
            busy[turn.id] = turn.lanes;
            under_way.push_back(std::move(turn));
        }
        return spaced(ids) + " until " + rfc3339(schedule.wait_queue().next_opening(route).value_or(now));
    }

    // Has the message of the oldest turn leave, or wait for the counter at that place in its lane.
    void end_one(TimePoint now, std::size_t blocker) {
        if (under_way.empty()) return;
        const Turn turn = under_way.front();
        under_way.erase(under_way.begin());
        if (const Lane& lane = turn.lanes.front(); blocker < lane.counters.size()) {
            schedule.wait_queue().wait(turn, lane, lane.counters[blocker], now + 5s);
        } else {
            schedule.wait_queue().note_leaving(turn, {{.charge = {lane.counters.front()}, .weight = {1}}}, now);
            schedule.forget(schedule.get(turn.id).value_or(Entry()));
        }
        schedule.end_turns({turn});
        busy.erase(turn.id);
    }

    Schedule& schedule;
    BusyMail busy;
    std::vector<Turn> under_way;
};

RC_BOOST_PROP(give_the_same_turns, ()) {
    HandClock hand;
    const Scratch scratch;
    LocalSchedule local(scratch.path() / "schedule", Log("delayq"));
    ScheduleScript script(RedisServer::client(), random_token(10), 1h, hand.clock());
    SharedSchedule shared(script);
    RC_ASSERT(!shared.is_whole());
    shared.mark_whole();

    SharedSchedule other_node(script);
    for (Schedule* node : {&shared, &other_node}) RC_ASSERT(node->newest_id().empty());
    Turns ours{local};
    Turns theirs{shared};
    const auto per_key = *rc::gen::inRange<std::size_t>(1, 4);
    for (int step = 0; step < 30; ++step) {
        hand.now += *rc::gen::inRange(0, 3) * 1s;
        const int choice = *rc::gen::resize(100, rc::gen::inRange(0, 4));
        if (choice < 2) {
            Entry entry = any_entry(*rc::gen::inRange(0, 9) * 100 + step, hand.now);
            local.put(entry);
            (choice == 0 ? shared : other_node).put(entry);
            RC_ASSERT(shared.newest_id() == other_node.newest_id());
        } else if (choice == 2) {
            const std::string route = *rc::gen::element<std::string>("", "", "other");
            const auto wanted = *rc::gen::inRange<std::size_t>(1, 4);
            RC_ASSERT(ours.take(route, hand.now, wanted, per_key) == theirs.take(route, hand.now, wanted, per_key));
        } else {
            const auto blocker = *rc::gen::inRange<std::size_t>(0, 4);
            ours.end_one(hand.now, blocker);
            theirs.end_one(hand.now, blocker);
        }
    }
    RC_ASSERT(view_of(local, hand.now) == view_of(shared, hand.now));
    SharedSchedule new_node(script);
    for (Schedule* node : {&other_node, &new_node}) RC_ASSERT(pack(node->totals()) == pack(local.totals()));
}

BOOST_AUTO_TEST_CASE(two_nodes_share_a_keys_connections_and_keep_each_senders_order) {
    const HandClock hand;
    ScheduleScript script(RedisServer::client(), random_token(10), 1h);
    SharedSchedule schedule(script);
    BOOST_TEST(!schedule.is_whole());
    schedule.mark_whole();
    for (const std::string id : {"1al", "2al", "3bo", "4cy"}) {
        Entry entry = Entry::of("",
                                {.id = std::string(13, '0') + id,
                                 .arrived = hand.now + id[0] * 1ms,
                                 .held = {{{0}, {{"r", "global", HoldKind::paced}}}}},
                                {});
        entry.ordered_by = id.substr(1);
        schedule.put(entry);
    }
    Turns ours{schedule};
    SharedSchedule other_node(script);
    Turns theirs{other_node};
    BOOST_TEST(has(ours.take("", hand.now, 1, 2), "1al until"));
    BOOST_TEST(theirs.take("", hand.now, 4, 2).starts_with("00000000000003bo until"));
    ours.end_one(hand.now, 1);
    BOOST_TEST(theirs.take("", hand.now, 4, 2).starts_with("00000000000004cy until"),
               "it knows that al has had a turn");
    theirs.end_one(hand.now, 1);
    BOOST_TEST(ours.take("", hand.now, 4, 2).starts_with("00000000000002al until"));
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
