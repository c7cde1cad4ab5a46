#include "admin/keys/raise.hpp"

namespace mailweir {
namespace {

// A size is rounded only if that changes nothing.
std::string spelled(const LimitId& id, std::uint64_t amount) {
    const std::string brief = id.format_amount(amount);
    return id.is_in_bytes() && amount != unlimited && id.parse_amount(brief) != amount ? id.exact_amount(amount)
                                                                                       : brief;
}

Raise::Limit limit_for(const Usage& row, const Amounts& needed) {
    const LimitId& id = row.id;
    Raise::Limit limit{row, std::nullopt, spelled(id, row.limit)};
    if (row.limit == unlimited) return limit;
    const std::uint64_t highest = id.descriptor().highest;
    if (row.full || row.waiting) limit.proposed = spelled(id, row.limit > highest / 2 ? highest : 2 * row.limit);
    if (needed.count == 0) return limit;
    if (!id.is_on_mail()) {
        if (row.full) limit.least = limit.proposed = "unlimited";
        return limit;
    }
    const std::uint64_t wanted = ((row.used + needed[id.metric()]) * 100 + 99 - row.reserve) / (100 - row.reserve);
    // A ramp or a back-off would take its share of any number.
    const bool is_lowered = row.ramp_ends || row.backed_off_from;
    if (wanted <= row.limit) return {row, std::nullopt, spelled(id, row.limit)};
    limit.least = is_lowered || wanted > highest ? "unlimited" : std::to_string(wanted);
    limit.proposed = limit.least == "unlimited" ? "unlimited" : spelled(id, std::min(wanted + row.limit, highest));
    return limit;
}

}  // namespace

bool Raise::is_named(const Limit& limit) {
    return limit.proposed != spelled(limit.now.id, limit.now.limit) || limit.now.limit_from == "run-time";
}

std::vector<Raise> raises_for(std::span<const Usage> rows, const Amounts& needed) {
    std::vector<Raise> raises;
    for (const Usage& row : rows) {
        if (row.period == "message") continue;
        auto raise = std::ranges::find(raises, row.counter, &Raise::counter);
        if (raise == raises.end()) raise = raises.insert(raise, {row.counter});
        raise->limits.push_back(limit_for(row, needed));
    }
    return raises;
}

void describe(const Raise::Limit& limit, JsonFields& fields) {
    fields.add("metric", limit.now.id.name());
    fields.add("period", limit.now.period);
    fields.add("now", limit.now.text());
    fields.add("proposed", limit.proposed);
    fields.add("is_named", Raise::is_named(limit), "The override must have it, even if it is not edited");
}

void describe(const Raise& raise, JsonFields& fields) {
    fields.set_name("Raise");
    fields.add("rule", raise.counter.rule);
    fields.add("key", raise.counter.key);
    fields.add("limits", raise.limits);
}

}  // namespace mailweir
