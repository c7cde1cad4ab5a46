// TestMailWatch recognises the message of `mailweir doctor --test-mail` by a token. The token is valid for a minute and
// for one message, so no sender can use it to pass the limits. Every method may be called from any thread.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "delayq/protocol/test_mail.hpp"

namespace mailweir {

class TestMailWatch {
public:
    // Returns a new token, which replaces any earlier one.
    std::string expect();
    // While this is true, all mail has to be captured. It costs one atomic load otherwise.
    [[nodiscard]] bool is_expecting() const;
    // Whether this is the token, which is then used up.
    bool claim(std::string_view token);

    void record(TestHold hold);
    [[nodiscard]] std::optional<TestHold> hold();

private:
    using Deadline = std::chrono::steady_clock::time_point;

    std::atomic<Deadline> deadline_;  // zero while none is expected
    std::mutex mutex_;
    std::string token_;
    std::optional<TestHold> hold_;
};

}  // namespace mailweir
