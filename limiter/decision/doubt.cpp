#include "limiter/decision/doubt.hpp"

namespace mailweir {

bool is_in_doubt(const Rule& rule, const std::string& key, Doubts doubts) {
    const bool reads_store = rule.has_counters() || rule.whom() != everybody || rule.asks_who_bounced();
    return (doubts.store && reads_store) || (doubts.providers && rule.needs_providers()) || rule.lacks_source() ||
           rule.has_unusable_row_for(key);
}

}  // namespace mailweir
