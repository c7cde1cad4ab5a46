#include "limiter/decision/charge_log.hpp"

namespace mailweir {

void log_charges(std::string_view queue_id, const std::vector<Receipt>& receipts) {
    static const Log log("store");
    if (!log.debugs()) return;
    for (const auto& [charge, recipients, values, weight] : receipts)
        log.about(queue_id).debug("charge", {{"rule", charge.counter.rule},
                                             {"key", charge.counter.key},
                                             {"count", charge.amounts.count},
                                             {"recipients", charge.amounts.recipients},
                                             {"size", charge.amounts.size}});
}

}  // namespace mailweir
