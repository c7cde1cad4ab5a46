#include "milter/session/test_mail_watch.hpp"

#include "common/base/random.hpp"

namespace mailweir {

std::string TestMailWatch::expect() {
    const std::scoped_lock lock(mutex_);
    hold_.reset();
    deadline_ = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    return token_ = random_token(26);
}

bool TestMailWatch::is_expecting() const {
    const Deadline deadline = deadline_;
    return deadline != Deadline() && std::chrono::steady_clock::now() < deadline;
}

bool TestMailWatch::claim(std::string_view token) {
    const std::scoped_lock lock(mutex_);
    if (!is_expecting() || token != token_) return false;
    deadline_ = Deadline();
    return true;
}

void TestMailWatch::record(TestHold hold) {
    const std::scoped_lock lock(mutex_);
    hold_ = std::move(hold);
}

std::optional<TestHold> TestMailWatch::hold() {
    const std::scoped_lock lock(mutex_);
    return hold_;
}

}  // namespace mailweir
