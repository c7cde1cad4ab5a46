// Sessions are the people who have signed in, and SignInLimit bounds how fast anybody can guess. Both are only in this
// process's memory, so a restart signs everybody out. Any thread may use them.
#pragma once

#include <deque>
#include <mutex>

#include "admin/access/credentials.hpp"

namespace mailweir {

struct Session {
    Credential account;
    std::string csrf;  // each request that changes something must repeat it in a header
    TimePoint began;
    TimePoint used;
};

class Sessions {
public:
    // Returns the secret for its cookie.
    std::string begin(const Credential& account, TimePoint now);
    // A session ends after an hour without use, and after twelve in all.
    std::optional<Session> find(const std::string& secret, TimePoint now);
    void end(const std::string& secret);

private:
    std::mutex mutex_;
    std::map<std::string, Session> by_hash_;
};

// It allows 10 wrong passwords in ten minutes from one address or IPv6 /64, and 30 for one account.
class SignInLimit {
public:
    // Counts a try as wrong, or returns false if there may be none now. Call end() after each that has begun.
    bool begin(const std::string& address, const std::string& name, TimePoint now);
    void end(const std::string& address, const std::string& name, bool was_right);

private:
    std::mutex mutex_;
    std::map<std::string, std::deque<TimePoint>> tries_;
    unsigned under_way_ = 0;
};

}  // namespace mailweir
