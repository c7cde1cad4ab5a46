#include "delayq/forecast/forecast.hpp"

#include <algorithm>

namespace mailweir {
namespace {

std::size_t count_among(const RecipientSet& recipients, const RecipientSet* wanted) {
    return wanted == nullptr ? recipients.size() : common_to(recipients, *wanted).size();
}

TimePoint time_of(const Departure& departure, std::uint64_t offset) {
    const double share = static_cast<double>(offset - departure.first) / static_cast<double>(departure.messages);
    return departure.at + std::chrono::duration_cast<Duration>(share * (departure.until - departure.at));
}

}  // namespace

Forecast::Forecast(QueueSample sample, Departures departures)
    : stretches_(std::move(sample.request.stretches)),
      departures_(std::move(departures.by_stretch)),
      positions_(std::move(sample.positions)),
      paused_(sample.paused),
      is_partial_(departures.is_partial),
      trouble_(sample.trouble.empty() ? std::move(departures.trouble) : std::move(sample.trouble)) {
    departures_.resize(stretches_.size());
    if (!std::ranges::is_sorted(positions_, {}, &QueueSample::Position::id))
        std::ranges::sort(positions_, {}, &QueueSample::Position::id);
    // Lifetimes stand still during a pause.
    if (!paused_) count_expiring(sample.request.entries);
}

// A message may expire in parts, and counts once.
void Forecast::count_expiring(const std::vector<Entry>& entries) {
    std::map<std::uint32_t, const Departure*> by_sample;
    for (std::size_t i = 0; i < stretches_.size(); ++i)
        for (const Departure& departure : departures_[i]) {
            if (!departure.expires) continue;
            const Departure*& most = by_sample[stretches_[i].sample];
            if (most == nullptr || most->messages < departure.messages) most = &departure;
        }
    for (const auto& [sample, departure] : by_sample) {
        Expiring& in_line = expiring_[departure->line];
        if (in_line.messages == 0 || departure->at < in_line.first) {
            in_line.first = departure->at;
            in_line.id = entries[sample].id();
        }
        in_line.messages += departure->messages;
    }
}

Forecast::Fate Forecast::fate_of(PackedId id, const RecipientSet* recipients) const {
    Fate fate;
    TimePoint latest;
    bool is_known = true;
    for (const auto& [same_id, stretch, offset] :
         std::ranges::equal_range(positions_, id, {}, &QueueSample::Position::id)) {
        // The recipients of a stretch are those of its first message, which tell nothing of the others'.
        const RecipientSet* wanted = stretches_[stretch].messages == 1 ? recipients : nullptr;
        std::size_t unknown = count_among(stretches_[stretch].recipients, wanted);
        for (const Departure& departure : departures_[stretch]) {
            if (offset < departure.first || offset >= departure.first + departure.messages) continue;
            const std::size_t leaving = count_among(departure.recipients, wanted);
            if (leaving == 0) continue;
            unknown -= std::min(unknown, leaving);
            if (departure.expires) keep_earliest(fate.outlook.expires, departure.at);
            if (const TimePoint time = time_of(departure, offset); time >= latest) {
                latest = time;
                fate.last = &departure;
                fate.outlook.place = departure.place + offset - departure.first;
            }
        }
        is_known = is_known && unknown == 0;
    }
    if (paused_) fate.outlook.expires.reset();
    if (fate.last != nullptr && is_known && !paused_ && !fate.outlook.expires) fate.outlook.expected = latest;
    return fate;
}

}  // namespace mailweir
