#include "delayq/backend/shared/shared_wait_store.hpp"

#include "common/base/random.hpp"

namespace mailweir {

namespace {

std::string counter_in_script(const CounterId& counter) {
    return counter.rule + ' ' + counter.key;
}

CounterId counter_from_script(const std::string& text) {
    return {text.substr(0, text.find(' ')), text.substr(text.find(' ') + 1)};
}

std::string gate_in_script(const std::string& route, const CounterId& counter) {
    return route + ' ' + counter_in_script(counter);
}

ScheduleScript::Arguments lease_of(const Turn& turn) {
    return {{"id", turn.id}, {"gates", gates_of(turn.lane)}, {"lease", turn.lease}};
}

}  // namespace

std::vector<std::string> gates_of(const Lane& lane) {
    std::vector<std::string> gates;
    gates.reserve(lane.counters.size());
    for (const CounterId& counter : lane.counters) gates.push_back(gate_in_script(lane.route, counter));
    return gates;
}

std::optional<Turn> SharedWaitStore::next_turn(const std::string& route, TimePoint now, const Busy& busy) {
    const std::string lease = random_token(20);
    const RedisReply reply = script_.run("next_turn", {{"route", route}, {"time", now}, {"lease", lease}});
    if (reply.items.empty()) return std::nullopt;
    Turn turn{reply.items.at(0).text, unpack<Lane>(reply.items.at(1).text), lease};
    if (!busy.messages.contains(turn.id)) return turn;
    // Our lease on it has lapsed, and that delivery has yet to give up.
    end_turn(turn);
    return std::nullopt;
}

std::optional<Turn> SharedWaitStore::seize(const std::string& id) {
    Turn turn{id, {}, random_token(20)};
    return number_in(script_.run("take_lease", lease_of(turn))) == 1 ? std::optional(std::move(turn)) : std::nullopt;
}

bool SharedWaitStore::keep_turn(const Turn& turn) {
    return number_in(script_.run("keep_turn", lease_of(turn))) == 1;
}

void SharedWaitStore::end_turn(const Turn& turn) {
    script_.run("end_turn", lease_of(turn));
}

void SharedWaitStore::wait(const Turn& turn, const CounterId& counter, TimePoint until) {
    script_.run("wait", {{"id", turn.id},
                         {"lane", pack(turn.lane)},
                         {"gate", gate_in_script(turn.lane.route, counter)},
                         {"time", until}});
}

void SharedWaitStore::record_backlog_flag(const std::string& route, const CounterId& counter, TimePoint arrived) {
    script_.run("record_backlog_flag", {{"gate", gate_in_script(route, counter)}, {"time", arrived}});
}

void SharedWaitStore::open(const CounterId& counter) {
    script_.run("open", {{"counter", counter_in_script(counter)}});
}

void SharedWaitStore::open_all() {
    open_until(TimePoint::max());
}

std::vector<std::string> SharedWaitStore::open_until(TimePoint time) {
    std::vector<std::string> routes;
    for (const RedisReply& route : script_.run("routes").items) {
        while (number_in(script_.run("open_until", {{"route", route.text}, {"time", time}})) == 1) {
        }
        routes.push_back(route.text);
    }
    return routes;
}

TimePoint SharedWaitStore::opening_of(const Lane& lane) {
    return time_in(script_.run("opening_of", {{"lane", pack(lane)}}));
}

std::optional<TimePoint> SharedWaitStore::next_opening(const std::string& route) {
    const TimePoint opening = time_in(script_.run("next_opening", {{"route", route}}));
    return opening == TimePoint() ? std::nullopt : std::optional(opening);
}

std::vector<CounterId> SharedWaitStore::overdue(TimePoint now) {
    std::vector<CounterId> counters;
    for (const std::string& route : open_until(now)) {
        for (std::string after;;) {
            const RedisReply page = script_.run("open_gates", {{"route", route}, {"after", after}});
            if (page.items.empty()) break;
            for (const RedisReply& gate : page.items)
                if (CounterId counter = counter_from_script(gate.text.substr(gate.text.find(' ') + 1));
                    !counter.rule.empty())
                    counters.push_back(std::move(counter));
            after = page.items.back().text;
        }
    }
    return counters;
}

std::vector<DrainedCounter> SharedWaitStore::ended() {
    std::vector<DrainedCounter> ends;
    for (const RedisReply& end : script_.run("ended").items)
        ends.push_back({counter_from_script(end.items.at(0).text), time_in(end.items.at(1))});
    return ends;
}

void SharedWaitStore::forget(const std::vector<DrainedCounter>& ends) {
    auto list = ScheduleScript::Arguments::array();
    for (const DrainedCounter& end : ends)
        list.push_back({{"counter", counter_in_script(end.counter)}, {"newest", end.newest}});
    script_.run("forget_ends", {{"ends", list}});
}

}  // namespace mailweir
