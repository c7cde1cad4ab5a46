#include "config/sections/status_reader.hpp"

#include "config/keys.hpp"

namespace mailweir {

StatusThresholds read_status_thresholds(const Table& file) {
    const Table table = file.table("status", keys_of("status"));
    StatusThresholds thresholds;
    for (const auto& [key, number] :
         {std::pair{"full_keys", &thresholds.full_keys}, {"frozen_keys", &thresholds.frozen_keys}})
        if (const auto value = table[key])
            *number = value->is_word("never") ? std::nullopt : std::optional(value->number(1, UINT32_MAX));
    if (const auto value = table["operator_wait"]; value && !value->is_word("never"))
        thresholds.operator_wait = value->duration(std::chrono::seconds(1));
    return thresholds;
}

}  // namespace mailweir
