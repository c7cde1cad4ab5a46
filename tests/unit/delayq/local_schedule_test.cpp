// A local schedule's index in memory must always say what its record on disk says.
#include "delayq/backend/local/local_schedule.hpp"

#include <rapidcheck/boost_test.h>

#include "spool/spool_name.hpp"
#include "tests/unit/support/basics.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(local_schedule)

Entry entry_with(int number, std::vector<Hold> holds, TimePoint now) {
    const std::string id = fmt::format("{:016}", number);
    Entry entry =
        Entry::of(fmt::format("{}-{}", id, 100 + number),
                  {.id = id, .arrived = now, .message = mail("al@example.org"), .held = {{{0}, holds}}}, number * 1s);
    entry.ordered_by = "al";
    return entry;
}

Entry drawn_entry(TimePoint now) {
    const Hold hold = *rc::gen::element(Hold{"r", "sender:a", HoldKind::paced}, Hold{"r", "sender:b", HoldKind::paced},
                                        Hold{"wait", "", HoldKind::fixed, 5s}, Hold{"review", "", HoldKind::manual});
    Entry entry = entry_with(*rc::gen::resize(100, rc::gen::inRange(0, 6)), {hold}, now);
    for (Tag tag = 1; tag <= 2; ++tag)
        if (*rc::gen::arbitrary<bool>()) entry.tags.push_back(tag);
    if (*rc::gen::resize(100, rc::gen::inRange(0, 4)) == 0) entry.parts.clear();
    return entry;
}

std::set<std::string> facts_in_index(Schedule& schedule) {
    std::set<std::string> facts;
    for (const Entry& entry : schedule.due_by(TimePoint::max())) facts.insert("timer " + entry.id());
    for (const Entry& entry : schedule.outlived(-1h)) facts.insert("aging " + entry.id());
    for (const Entry& entry : schedule.after("", std::vector<Tag>{1})) facts.insert("tagged " + entry.id());
    facts.insert(fmt::format("{} with a tag", schedule.count_with(2)));
    for (const auto& [state, backlog] : schedule.totals())
        facts.insert(fmt::format("{} {} {}", static_cast<int>(state), backlog.size, backlog.oldest_id));
    for (const Turn& turn : schedule.take_turns("", schedule.now(), {}, 10, 10).turns)
        facts.insert(fmt::format("head {} {}", turn.gates.begin()->key, turn.id));
    return facts;
}

std::set<std::string> facts_in_entries(Schedule& schedule) {
    std::set<std::string> facts;
    std::map<MailState, std::pair<std::string, Bytes>> states;
    std::map<Lane, std::string> heads;
    int with_tag = 0;
    for (const Entry& entry : schedule.after("")) {
        if (entry.due()) facts.insert("timer " + entry.id());
        if (entry.birth()) facts.insert("aging " + entry.id());
        if (std::ranges::count(entry.tags, 1U) > 0) facts.insert("tagged " + entry.id());
        if (std::ranges::count(entry.tags, 2U) > 0) ++with_tag;
        states.try_emplace(counted_state(entry), entry.id(), 0).first->second.second += SpoolName::size_in(entry.file);
        for (const Lane& lane : entry.lanes()) heads.emplace(lane, entry.id());
    }
    facts.insert(fmt::format("{} with a tag", with_tag));
    for (const auto& [state, mail] : states)
        facts.insert(fmt::format("{} {} {}", static_cast<int>(state), mail.second, mail.first));
    for (const auto& [lane, id] : heads) facts.insert(fmt::format("head {} {}", lane.counters.front().key, id));
    return facts;
}

RC_BOOST_PROP(agrees_with_its_entries_across_rollbacks_and_restarts, ()) {
    HandClock hand;
    const Scratch scratch;
    std::optional<LocalSchedule> schedule(std::in_place, scratch.path() / "schedule", Log("delayq"), hand.clock());
    for (int step = 0; step < 20; ++step) {
        std::array entries{drawn_entry(hand.now), drawn_entry(hand.now)};
        const int choice = *rc::gen::resize(100, rc::gen::inRange(0, 8));
        const auto work = [&] {
            for (Entry& entry : entries) schedule->put(entry);
            if (choice < 2) throw BadValue("the work fails");
        };
        try {
            choice % 2 == 0 ? schedule->transact(work) : schedule->transact_lazily(work);
        } catch (const BadValue&) {
            RC_ASSERT(choice < 2);
        }
        if (choice > 5) schedule.emplace(scratch.path() / "schedule", Log("delayq"), hand.clock());
        RC_ASSERT(facts_in_index(*schedule) == facts_in_entries(*schedule));
    }
}

BOOST_AUTO_TEST_CASE(after_a_restart_new_mail_does_not_wait_for_thousands_of_full_keys) {
    HandClock hand;
    const Scratch scratch;
    constexpr int full_keys = 2000;
    std::optional<LocalSchedule> schedule(std::in_place, scratch.path() / "schedule", Log("delayq"), hand.clock());
    const auto add = [&](int number) {
        Entry entry = entry_with(number, {{"r", fmt::format("sender:{}", number), HoldKind::paced}}, hand.now);
        schedule->put(entry);
    };
    schedule->transact([&] {
        for (int number = 0; number < full_keys; ++number) add(number);
    });
    schedule.emplace(scratch.path() / "schedule", Log("delayq"), hand.clock());
    add(full_keys);

    const std::vector<CounterId> first = schedule->wait_queue().overdue_counters(hand.now);
    BOOST_TEST_REQUIRE(first.size() == 101U);
    BOOST_TEST(first.front().key == "sender:0");
    BOOST_TEST(first.back().key == "sender:2000");
    BOOST_TEST(schedule->wait_queue().full_counters().back().key == "sender:100");
    BOOST_TEST(schedule->wait_queue().overdue_counters(hand.now + 10s).size() == full_keys + 1U);
}

BOOST_AUTO_TEST_CASE(no_class_outlives_its_mail) {
    HandClock hand;
    const Scratch scratch;
    {
        LocalSchedule schedule(scratch.path() / "schedule", Log("delayq"));
        Entry entry = entry_with(1, {{"r", "global", HoldKind::paced}}, hand.now);
        for (Tag tag = 1; tag <= 3; ++tag) {
            entry.tags = {tag};
            schedule.put(entry);
        }
    }
    Database database = ScheduleTable::open(scratch.path() / "schedule");
    Rows classes = database.query("SELECT count(*) FROM class");
    BOOST_TEST((classes.next() && classes.number(0) == 1));
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
