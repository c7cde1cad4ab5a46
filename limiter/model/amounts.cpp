#include "limiter/model/amounts.hpp"

#include <algorithm>

namespace mailweir {

Amounts& Amounts::operator+=(const Amounts& more) {
    for (const Metric metric : all_metrics) (*this)[metric] += more[metric];
    return *this;
}

Amounts& Amounts::operator-=(const Amounts& less) {
    for (const Metric metric : all_metrics) (*this)[metric] -= std::min((*this)[metric], less[metric]);
    return *this;
}

Amounts operator+(Amounts a, const Amounts& b) {
    return a += b;
}

Amounts cost_of(Bytes size, std::uint64_t recipients, bool paid) {
    if (recipients == 0) return {};
    return {
        .count = paid ? 0U : 1U, .recipients = recipients, .size = paid ? 0 : size, .total_size = size * recipients};
}

std::optional<Metric> first_excess(const Amounts& used, const Amounts& cost, const Amounts& limits) {
    // Written out, since a decision calls this several times for each rule.
    if (used.count + cost.count > limits.count && cost.count > 0) return Metric::count;
    if (used.recipients + cost.recipients > limits.recipients && cost.recipients > 0) return Metric::recipients;
    if (used.size + cost.size > limits.size && cost.size > 0) return Metric::size;
    if (used.total_size + cost.total_size > limits.total_size && cost.total_size > 0) return Metric::total_size;
    return std::nullopt;
}

}  // namespace mailweir
