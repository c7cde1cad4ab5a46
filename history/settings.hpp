// HistorySettings are [history] and [audit] of the config. The defaults here are the documented ones.
#pragma once

#include "common/base/units.hpp"

namespace mailweir {

struct Retention {
    Duration max_age{};
    Bytes max_size = 0;
};

struct HistorySettings {
    bool enabled = true;
    Retention history{std::chrono::days(30), Bytes{200} << 20U};
    bool keeps_passed = false;  // the mail of logins that passes at once, and with [feedback] what receivers answer
    Duration passed_max_age = std::chrono::days(3);
    bool has_outcomes = false;  // both of those are set
    Retention audit{std::chrono::days(366), Bytes{50} << 20U};
};

}  // namespace mailweir
