// How the amount of a limit stands in JSON: a share in percent, and null for no limit.
#pragma once

#include "common/base/json.hpp"
#include "limiter/model/limits.hpp"

namespace mailweir {

inline Figure figure_of(const LimitId& id, std::uint64_t amount) {
    return {amount, id.is_in_fine_percent()};
}

inline std::optional<Figure> limit_figure(const LimitId& id, std::uint64_t amount) {
    return null_unless(amount != unlimited, figure_of(id, amount));
}

}  // namespace mailweir
