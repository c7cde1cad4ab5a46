#include "delayq/backend/shared/shared_wait_store.hpp"

#include "common/base/random.hpp"
#include "common/storage/record.hpp"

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
    return {{"id", turn.id}, {"lease", turn.lease}};
}

Candidate candidate_in(const RedisReply& reply) {
    const std::string& gate = reply.items.at(2).text;
    Candidate candidate{reply.items.at(0).text, unpack<Lane>(reply.items.at(1).text),
                        counter_from_script(gate.substr(gate.find(' ') + 1))};
    for (const RedisReply& head : reply.items.at(3).items) candidate.heads.push_back(head.text);
    return candidate;
}

}  // namespace

std::vector<std::string> gates_of(const Lane& lane) {
    std::vector<std::string> gates;
    gates.reserve(lane.counters.size());
    for (const CounterId& counter : lane.counters) gates.push_back(gate_in_script(lane.route, counter));
    return gates;
}

Front SharedWaitStore::front(const std::string& route, TimePoint now, const BusyMail& busy, FrontSize size) {
    auto ids = ScheduleScript::Arguments::array();
    for (const auto& [id, lanes] : busy) ids.push_back(id);
    const RedisReply reply = script_.run("front", {{"route", route},
                                                   {"time", now},
                                                   {"busy", std::move(ids)},
                                                   {"heads", size.heads},
                                                   {"messages_at_gate", size.messages_at_gate}});
    Front front{.version = number_in(reply.items.at(2))};
    for (const RedisReply& candidate : reply.items.at(0).items) front.candidates.push_back(candidate_in(candidate));
    for (const RedisReply& turn : reply.items.at(1).items)
        for (const RedisReply& lane : turn.items.at(1).items)
            front.elsewhere[turn.items.at(0).text].push_back(unpack<Lane>(lane.text));
    return front;
}

bool SharedWaitStore::lease(std::vector<Turn>& turns, std::uint64_t version) {
    const std::string lease = random_token(20);
    auto list = ScheduleScript::Arguments::array();
    for (Turn& turn : turns) {
        turn.lease = lease;
        std::vector<std::string> lanes(turn.lanes.size());
        std::ranges::transform(turn.lanes, lanes.begin(), &Lane::record);
        list.push_back({{"id", turn.id}, {"lanes", std::move(lanes)}});
    }
    return number_in(script_.run("lease", {{"turns", std::move(list)}, {"lease", lease}, {"version", version}})) == 1;
}

std::optional<Turn> SharedWaitStore::lease_message(const std::string& id) {
    Turn turn{.id = id, .lease = random_token(20)};
    return number_in(script_.run("lease_message", lease_of(turn))) == 1 ? std::optional(std::move(turn)) : std::nullopt;
}

bool SharedWaitStore::renew_lease(const Turn& turn) {
    return number_in(script_.run("renew_lease", lease_of(turn))) == 1;
}

void SharedWaitStore::end_leases(const std::vector<Turn>& turns) {
    auto list = ScheduleScript::Arguments::array();
    for (const Turn& turn : turns) list.push_back(lease_of(turn));
    script_.run("end_leases", {{"turns", std::move(list)}});
}

void SharedWaitStore::move_lane(const Lane& lane, const std::string& id, const CounterId& counter,
                                std::optional<Shutting> shutting) {
    ScheduleScript::Arguments arguments{
        {"id", id}, {"lane", lane.record()}, {"gate", gate_in_script(lane.route, counter)}};
    if (shutting) arguments.update({{"time", shutting->until}, {"forced", shutting->forced}});
    script_.run("move_lane", std::move(arguments));
}

void SharedWaitStore::add_gate(const std::string& route, const CounterId& counter, TimePoint arrived) {
    script_.run("add_gate", {{"gate", gate_in_script(route, counter)}, {"time", arrived}});
}

void SharedWaitStore::open(const CounterId& counter) {
    script_.run("open", {{"counter", counter_in_script(counter)}});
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
    return time_in(script_.run("opening_of", {{"lane", lane.record()}}));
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

// The pages are counted from the last to open, since gates that open meanwhile would move the others up.
std::vector<CounterId> SharedWaitStore::shut_gates() {
    std::vector<CounterId> counters;
    for (const RedisReply& route : script_.run("routes").items) {
        for (std::size_t read = 0;;) {
            const RedisReply page = script_.run("shut_gates", {{"route", route.text}, {"read", read}});
            if (page.items.empty()) break;
            for (const RedisReply& gate : page.items)
                counters.push_back(counter_from_script(gate.text.substr(gate.text.find(' ') + 1)));
            read += page.items.size();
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
