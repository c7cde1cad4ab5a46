// Sessions are the people who have signed in, and SignInLimit bounds how fast anybody can guess. Both are only in this
// process's memory, so a restart signs everybody out. Any thread may use them.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "access/credentials.hpp"

namespace mailweir {

struct Session {
    Credential account;
    std::string csrf;  // each request that changes something must repeat it in a header
    TimePoint began;
    TimePoint used;
    bool is_by_proxy = false;
    std::string offered_totp_secret;  // until a code has shown that the person's app has it
};

class Sessions {
public:
    // Returns the secret for its cookie.
    std::string begin(const Credential& account, TimePoint now, bool is_by_proxy = false);
    // A session ends after an hour without use, and after twelve in all.
    std::optional<Session> find(const std::string& secret, TimePoint now);
    void change(const std::string& secret, const std::function<void(Session&)>& how);
    void end(const std::string& secret);

private:
    std::mutex mutex_;
    std::map<std::string, Session> by_hash_;
};

// Who gives a password.
struct Guesser {
    std::string address;  // "" if it tells nobody apart, as through an SSH tunnel
    std::string name;     // of the account
    std::string browser;  // names one that has signed in to that account before, or is ""
};

// In ten minutes it allows 10 wrong passwords from one address or IPv6 /64, and 30 for one account. A browser that has
// signed in before has 10 of its own first, so other people's guesses cannot keep it out.
class SignInLimit {
public:
    // Runs `is_right`, which may be slow, and returns its answer; or nothing if there may be no try now.
    std::optional<bool> try_password(const Guesser& guesser, TimePoint now, const std::function<bool()>& is_right);

private:
    using Tallies = std::vector<std::pair<std::string, std::size_t>>;  // each a name and its limit

    bool has_room(const Tallies& tallies);

    std::mutex mutex_;
    std::condition_variable hashed_;
    std::map<std::string, std::deque<TimePoint>> tries_;
    unsigned under_way_ = 0;  // including those that wait
    unsigned hashing_ = 0;
};

}  // namespace mailweir
