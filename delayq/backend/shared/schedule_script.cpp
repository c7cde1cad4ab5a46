#include "delayq/backend/shared/schedule_script.hpp"

#include "common/base/text.hpp"
#include "delayq/backend/shared/schedule_lua.hpp"

namespace mailweir {

std::uint64_t number_in(const RedisReply& reply) {
    return parse_number(reply.text).value_or(0);
}

TimePoint time_in(const RedisReply& reply) {
    return TimePoint(Duration(number_in(reply)));
}

RedisReply ScheduleScript::run(std::string_view operation, Arguments arguments) {
    return dependency_.use([&] { return run_even_if_down(operation, std::move(arguments)); });
}

RedisReply ScheduleScript::run_even_if_down(std::string_view operation, Arguments arguments) {
    static const RedisScript script{std::string(schedule_lua)};
    if (test_clock_) arguments["now"] = test_clock_();
    arguments["milliseconds"] = std::chrono::ceil<std::chrono::milliseconds>(lease_).count();

    std::string packed;
    Arguments::to_msgpack(arguments, packed);
    RedisReply reply = redis_.run(script, {key_}, {operation, packed});
    const std::vector<RedisReply>& state = reply.items;
    clock_lead_ = time_in(state.at(0)) - system_now();
    clock_ = QueueTime(number_in(state.at(1)));
    paused_ = state.at(2).text == "1";
    whole_ = state.at(3).text == "1";
    edition_ = number_in(state.at(4));
    return std::move(reply.items.at(5));
}

}  // namespace mailweir
