#include "limiter/store/counter_table.hpp"

#include <algorithm>
#include <tuple>

#include "limiter/store/counter_id.hpp"

namespace mailweir {

void Counter::unpack(std::string_view record) {
    Unpacker in{record};
    name = in.text();
    hash = hash64(name);
    unpack_state(in);
}

void Counter::unpack_state(Unpacker in) {
    period = in.duration();
    flagged_until = in.time();
    newest_waiting = in.time();
    const Amounts used = in.amounts();
    window.assign(used, in.rest);
}

void CounterTable::Entry::assign(const Counter& counter) const {
    const Packed name_length(counter.name.size());
    const Packed numbers(counter.period, counter.flagged_until, counter.newest_waiting, counter.window.used());
    const std::array<std::string_view, 4> parts{name_length.bytes(), counter.name, numbers.bytes(),
                                                counter.window.packed_slots()};
    std::size_t needed = 0;
    for (const std::string_view part : parts) needed += part.size();
    if (needed != length) bytes = std::make_unique_for_overwrite<char[]>(needed);
    length = static_cast<std::uint32_t>(needed);
    char* out = bytes.get();
    for (const std::string_view part : parts) out += part.copy(out, part.size());
    changed = true;
}

bool CounterTable::load(Counter& counter) const {
    const auto found = entries_.find(counter);
    if (found != entries_.end()) {
        Unpacker in{found->record()};
        in.text();
        counter.unpack_state(in);
        return true;
    }
    counter.period = {};
    counter.flagged_until = counter.newest_waiting = {};
    counter.window.assign({}, "");
    return false;
}

void CounterTable::store(const Counter& counter) {
    changed_ = true;
    if (const auto found = entries_.find(counter); found != entries_.end()) return found->assign(counter);
    Entry entry;
    entry.assign(counter);
    entries_.insert(std::move(entry));
}

std::size_t CounterTable::evict_lightest(TimePoint now) {
    struct Candidate {
        std::tuple<bool, bool, std::uint64_t, TimePoint> rank;
        decltype(entries_)::const_iterator entry;
    };
    std::vector<Candidate> candidates;
    candidates.reserve(entries_.size());
    Counter counter;
    for (auto entry = entries_.cbegin(); entry != entries_.cend(); ++entry) {
        counter.unpack(entry->record());
        counter.window.forget_until(now - counter.period);
        const std::uint64_t weight = counter.window.used().recipients + (counter.window.used().size >> 20U);
        const bool is_of_the_past =
            CounterId{counter.name.substr(0, counter.name.find(' '))}.is_of_the_past() && !counter.window.empty();
        // A key that loses its past starts its ramp or its earning again, which costs the newest key least.
        const TimePoint last = counter.window.last_charge();
        candidates.push_back({{counter.flagged_until > now, is_of_the_past, is_of_the_past ? 0 : weight,
                               is_of_the_past ? TimePoint(now - last) : last},
                              entry});
    }
    const auto kept = candidates.begin() + (std::ssize(candidates) + 15) / 16;
    std::ranges::nth_element(candidates, kept, {}, &Candidate::rank);
    std::size_t live = 0;
    for (const auto& [rank, entry] : std::ranges::subrange(candidates.begin(), kept)) {
        if (rank != decltype(rank)()) ++live;
        entries_.erase(entry);
    }
    return live;
}

void CounterTable::forget_idle(TimePoint now) {
    Counter counter;
    boost::unordered::erase_if(entries_, [&](const Entry& entry) {
        counter.unpack(entry.record());
        if (counter.flagged_until > now) return false;
        // The journal must first learn of a reset, or a restart would bring the charges back.
        return counter.window.empty() ? !entry.changed : counter.window.last_charge() + counter.period <= now;
    });
}

std::vector<std::string> CounterTable::names() const {
    std::vector<std::string> names;
    names.reserve(entries_.size());
    for (const Entry& entry : entries_) names.emplace_back(ByName::name_in(entry));
    return names;
}

std::string CounterTable::take_records(bool changed_only) {
    std::string records;
    if (!std::exchange(changed_, false) && changed_only) return records;
    for (const Entry& entry : entries_)
        if (std::exchange(entry.changed, false) || !changed_only)
            records.append(Packed(std::uint64_t{entry.length}).bytes()).append(entry.record());
    return records;
}

}  // namespace mailweir
