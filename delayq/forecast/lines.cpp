#include "delayq/forecast/lines.hpp"

namespace mailweir {

void Lines::note_wait(const CounterId& name, TimePoint now, TimePoint until) {
    Line& line = lines_[name];
    line.waited += std::max(until - std::max(now, line.waited_until), Duration());
    line.waited_until = std::max(line.waited_until, until);
}

void Lines::note_departure(Departure& departure, const std::vector<Hold>& holds, Bytes size,
                           std::optional<std::uint32_t> single) {
    std::set<CounterId> names;
    for (const Hold& hold : holds) names.insert({hold.rule, hold.key});
    departure.place = 1;
    Duration longest = Duration::min();
    for (const CounterId& name : names) {
        Line& line = lines_[name];
        const bool is_counted = single && !line.places.try_emplace(*single, line.messages + 1).second;
        const std::uint64_t place = is_counted ? line.places.at(*single) : line.messages + 1;
        line.messages += is_counted ? 0 : departure.messages;
        line.amounts += cost_of(size, departure.recipients.size(), is_counted).times(departure.messages);
        if (line.waited <= longest) continue;
        longest = line.waited;
        std::tie(departure.line, departure.place, departure.needed) = std::tie(name, place, line.amounts);
    }
}

}  // namespace mailweir
