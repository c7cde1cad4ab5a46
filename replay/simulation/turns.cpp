#include "replay/simulation/turns.hpp"

namespace mailweir::replay {

void Turns::join(const Lane& lane, Ticket ticket, TimePoint now) {
    const auto [named, is_new] = lines_.try_emplace(lane, Line{.gate = lane.back()});
    Line& line = named->second;
    const bool is_oldest = is_new || ticket < *line.tickets.begin();
    if (is_oldest && !is_new) step_back(*named, now);
    line.tickets.insert(ticket);
    if (is_oldest) step_up(*named, line.gate, now);
}

void Turns::wait(const Lane& lane, Ticket ticket, const CounterId& counter, TimePoint until, TimePoint now) {
    NamedLine& line = *lines_.find(lane);
    if (line.second.gate != counter) {
        step_back(line, now);
        step_up(line, counter, now);
    }
    // Older mail at this gate may be smaller, and decides for itself.
    if (gates_.at(counter).head() == ticket) open(counter, until);
}

std::optional<TimePoint> Turns::next_opening() const {
    return agenda_.empty() ? std::nullopt : std::optional(agenda_.begin()->first.first);
}

std::optional<Turns::Ticket> Turns::take_turn(TimePoint now) {
    while (!agenda_.empty() && agenda_.begin()->first.first <= now) {
        NamedLine& named = *agenda_.begin()->second;
        auto& [lane, line] = named;
        const Ticket ticket = *line.tickets.begin();
        const auto with_older_mail = std::ranges::find_if(
            lane, [&](const CounterId& counter) { return has_mail_at(counter) && gates_.at(counter).head() < ticket; });
        step_back(named, now);
        if (with_older_mail != lane.end()) {
            step_up(named, *with_older_mail, now);
            continue;
        }
        line.tickets.erase(ticket);
        if (line.tickets.empty())
            lines_.erase(lines_.find(lane));
        else
            step_up(named, line.gate, now);
        return ticket;
    }
    return std::nullopt;
}

void Turns::open(const CounterId& counter, TimePoint when) {
    const auto gate = gates_.find(counter);
    if (gate == gates_.end()) return;
    unschedule(gate->second);
    schedule(gate->second, when);
}

// A gate opens early only if another message becomes its oldest.
void Turns::step_up(NamedLine& line, const CounterId& counter, TimePoint now) {
    const Ticket ticket = *line.second.tickets.begin();
    Gate& gate = gates_[counter];
    line.second.gate = counter;
    if (!gate.lines.empty()) unschedule(gate);
    gate.lines.emplace(ticket, &line);
    schedule(gate, gate.head() == ticket ? now : gate.opening);
}

void Turns::step_back(const NamedLine& line, TimePoint now) {
    const Ticket ticket = *line.second.tickets.begin();
    Gate& gate = gates_.at(line.second.gate);
    const TimePoint opening = gate.head() == ticket ? now : gate.opening;
    unschedule(gate);
    gate.lines.erase(ticket);
    if (!gate.lines.empty()) return schedule(gate, opening);
    gates_.erase(line.second.gate);
    deserted_.push_back(line.second.gate);
}

void Turns::schedule(Gate& gate, TimePoint opening) {
    gate.opening = opening;
    agenda_.emplace(std::pair(opening, gate.head()), gate.lines.begin()->second);
}

void Turns::unschedule(const Gate& gate) {
    agenda_.erase({gate.opening, gate.head()});
}

}  // namespace mailweir::replay
