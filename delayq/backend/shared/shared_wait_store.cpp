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

std::optional<Candidate> SharedWaitStore::oldest_at_open_gate(const std::string& route, TimePoint now,
                                                              const Busy& busy) {
    const std::string lease = random_token(20);
    const RedisReply reply = script_.run("oldest_at_open_gate", {{"route", route}, {"time", now}, {"lease", lease}});
    if (reply.items.empty()) return std::nullopt;
    Candidate candidate{{reply.items.at(0).text, unpack<Lane>(reply.items.at(1).text), lease}};
    for (const RedisReply& gate : reply.items.at(2).items)
        candidate.gates.push_back({gate.items.at(0).text, number_in(gate.items.at(1)) == 1});
    if (!busy.messages.contains(candidate.turn.id)) return candidate;
    // This node is still delivering the message under a lease that has lapsed.
    end_lease(candidate.turn);
    return std::nullopt;
}

std::optional<Turn> SharedWaitStore::lease_message(const std::string& id) {
    Turn turn{id, {}, random_token(20)};
    return number_in(script_.run("take_lease", lease_of(turn))) == 1 ? std::optional(std::move(turn)) : std::nullopt;
}

bool SharedWaitStore::renew_lease(const Turn& turn) {
    return number_in(script_.run("renew_lease", lease_of(turn))) == 1;
}

void SharedWaitStore::end_lease(const Turn& turn) {
    script_.run("end_lease", lease_of(turn));
}

void SharedWaitStore::move_lane(const Turn& turn, const CounterId& counter, std::optional<TimePoint> shut_until) {
    ScheduleScript::Arguments arguments{
        {"id", turn.id}, {"lane", pack(turn.lane)}, {"gate", gate_in_script(turn.lane.route, counter)}};
    if (shut_until) arguments["time"] = *shut_until;
    script_.run("move_lane", std::move(arguments));
}

void SharedWaitStore::add_gate(const std::string& route, const CounterId& counter, TimePoint arrived) {
    script_.run("add_gate", {{"gate", gate_in_script(route, counter)}, {"time", arrived}});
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

std::vector<CounterId> SharedWaitStore::open_gates(TimePoint now) {
    std::vector<CounterId> counters;
    for (const std::string& route : open_until(now)) {
        for (std::string after;;) {
            const RedisReply page = script_.run("open_gates", {{"route", route}, {"after", after}});
            if (page.items.empty()) break;
            for (const RedisReply& gate : page.items)
                counters.push_back(counter_from_script(gate.text.substr(gate.text.find(' ') + 1)));
            after = page.items.back().text;
        }
    }
    return counters;
}

std::vector<DesertedGate> SharedWaitStore::deserted_gates() {
    std::vector<DesertedGate> gates;
    for (const RedisReply& gate : script_.run("deserted_gates").items)
        gates.push_back({{counter_from_script(gate.items.at(0).text), time_in(gate.items.at(1))},
                         number_in(gate.items.at(2)) == 1});
    return gates;
}

void SharedWaitStore::forget_gates(const std::vector<DrainedCounter>& counters) {
    auto list = ScheduleScript::Arguments::array();
    for (const DrainedCounter& drained : counters)
        list.push_back({{"counter", counter_in_script(drained.counter)}, {"newest", drained.newest}});
    script_.run("forget_gates", {{"counters", list}});
}

}  // namespace mailweir
