// A PageBudget bounds one page of a list in bytes. A limit on the number of items is not enough, since a sender can
// give one message a thousand recipients. A page ends with the item that spends its budget, so it always makes
// progress.
#pragma once

#include <string_view>

#include "common/base/units.hpp"

namespace mailweir {

class PageBudget {
public:
    // Takes an item's text or its packed record. A byte that JSON may have to escape costs as much as the longest
    // escape, so the budget also bounds the page as the API writes it.
    void spend(std::string_view item) {
        constexpr Bytes longest_escape = 6;
        for (const char c : item) spent_ += c < ' ' || c > '~' || c == '"' || c == '\\' ? longest_escape : 1;
    }

    [[nodiscard]] bool is_spent() const { return spent_ >= max_bytes; }

private:
    static constexpr Bytes max_bytes = Bytes{4} << 20U;

    Bytes spent_ = 0;
};

}  // namespace mailweir
