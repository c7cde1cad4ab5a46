#include "limiter/decision/reserve.hpp"

#include <fmt/format.h>

#include "common/base/hash.hpp"

namespace mailweir {
namespace {

// Any one recipient must fit it, or a large message would wait for ever.
Amounts unreserved_limits(const ReserveUse& use) {
    Amounts limits = use.limits;
    for (const Metric metric : all_metrics)
        if (limits[metric] != unlimited)
            limits[metric] = std::max(unreserved_part(limits[metric], use.percent), use.least[metric]);
    return limits;
}

// An owner gets a tenth of the reserve. Its first message may be larger, but must leave half of the reserve to others.
Amounts limits_of_owner(const ReserveUse& use) {
    Amounts limits = use.limits;
    for (const Metric metric : all_metrics) {
        if (limits[metric] == unlimited) continue;
        const std::uint64_t reserve =
            limits[metric] - std::min(limits[metric], unreserved_part(limits[metric], use.percent));
        limits[metric] = std::max({reserve / 10, std::min(use.cost[metric], reserve / 2), std::uint64_t{1}});
    }
    return limits;
}

bool fits(const KeyFacts::Counter& counter, const Amounts& cost, const Amounts& limits) {
    return !counter.flagged && !first_excess(counter.used, cost, limits);
}

// For how many of the message's recipients the counter has room.
std::uint64_t room_in(const KeyFacts::Counter& counter, const ReserveUse& use, Amounts limits) {
    if (!fits(counter, use.least, limits)) return 0;
    limits -= counter.used;
    return std::min(limits.recipients, limits.total_size / std::max<Bytes>(use.least.total_size, 1));
}

}  // namespace

std::uint64_t unreserved_part(std::uint64_t limit, unsigned reserve_percent) {
    const unsigned rest = 100 - reserve_percent;
    return std::max<std::uint64_t>(limit / 100 * rest + limit % 100 * rest / 100, 1);
}

std::string name_in_reserve(const Message& message, const AddressOptions& options) {
    return fmt::format("{:016x}", hash64(owner_of(message, options)));
}

ReserveClaims reserve_claims(const ReserveUse& use, const KeyFacts& facts) {
    const Amounts unreserved = unreserved_limits(use);
    if (fits(facts.unreserved, use.cost, unreserved)) return {.unreserved = unreserved};
    if (use.level == Level::high) return {};
    if (use.has_turn) return {.unreserved = unreserved};
    if (const Amounts own = limits_of_owner(use); fits(facts.reserve_of_owner, use.cost, own)) return {.of_owner = own};

    // The owner's counter is given just the room that the other has, so that both hold the rest and get their flags.
    Amounts own = no_limits;
    own.recipients = facts.reserve_of_owner.used.recipients + room_in(facts.unreserved, use, unreserved);
    return {unreserved, own};
}

}  // namespace mailweir
