// KeyUsers remembers whose mail has come under each shared key, such as `global` or a provider, so that a notice and
// `top` can name who has filled it. It counts the recipients of accepted mail, held or not. It is only in this node's
// memory, and keeps the busiest few thousand keys. Any thread may call it.
#pragma once

#include <mutex>

#include "common/base/leaders.hpp"
#include "limiter/decision/usage.hpp"
#include "limiter/decision/verdict.hpp"

namespace mailweir {

class KeyUsers {
public:
    // `script` is the value of PHP's header, if the mail has one that can be believed.
    void note(const Rules& rules, const Verdict& verdict, const Message& message, const std::string& script,
              TimePoint now);
    // Gives each row of a shared key its largest users.
    void complete(std::vector<Usage>& rows, TimePoint now) const;
    void forget(const std::vector<CounterId>& counters);

private:
    using Name = std::pair<std::string, std::string>;  // an owner and a script
    // An eighth of a period. It lapses with its first mail, so that no mail from before the window is counted.
    struct Slot {
        TimePoint closes;
        TimePoint lapses;
        Leaders<Name, 8> users;
    };
    struct OfKey {
        std::uint64_t recipients = 0;  // since the last time that room was made
        std::vector<Slot> slots;
    };

    void add(const Rule& rule, const CounterId& counter, const Name& name, std::uint64_t recipients, TimePoint now);
    void make_room();

    mutable std::mutex mutex_;
    std::map<CounterId, OfKey> by_counter_;
};

}  // namespace mailweir
