#include "admin/json/doctor_json.hpp"

namespace mailweir {

Json json_of(const Finding& finding) {
    return {{"check", finding.check},
            {"status", finding.status_name()},
            {"detail", finding.detail},
            {"mend", finding.mend}};
}

}  // namespace mailweir
