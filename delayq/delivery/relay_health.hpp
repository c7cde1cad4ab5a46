// Stops releases to a relay that fails, and tries it again ever less often. So its mail keeps its place in line, and
// no room is spent on it.
#pragma once

#include <string>

#include "common/base/time.hpp"

namespace mailweir {

// The first wait after one failure, and twice as long after each further one.
Duration back_off(std::uint32_t failures, Duration first, Duration longest);

class RelayHealth {
public:
    [[nodiscard]] TimePoint next_try() const { return next_try_; }
    // Why it is failing, or "".
    [[nodiscard]] const std::string& trouble() const { return trouble_; }

    void connected();
    void failed_to_connect(std::string trouble, TimePoint now);
    void failed_to_deliver(std::string trouble, TimePoint now);
    void answered();
    void forget_failed_deliveries() { failed_deliveries_ = 0; }
    void try_now() { next_try_ = {}; }

private:
    void stop_for_now(std::string trouble, TimePoint now);

    std::uint32_t failed_deliveries_ = 0;
    std::uint32_t stops_ = 0;
    TimePoint next_try_;
    std::string trouble_;
};

}  // namespace mailweir
