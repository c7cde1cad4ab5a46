// Under a rule with `back_off`, a key's limits are halved when a receiver throttles its mail, and grow by a fifth with
// each step in which mail is delivered and none is throttled. The share that a key has is a Directive, so all nodes
// have it.
//
// Only mail that the MTA took after the last cut can cause the next. So the replies to one burst, and to all its
// retries, halve the limits once.
#pragma once

#include <map>

#include "limiter/rules/rule.hpp"

namespace mailweir {

// Returns the limits with count and recipients cut to the counter's share, but never below 1.
Amounts backed_off_limits(const Rules& rules, const Rule& rule, const CounterId& counter, Amounts limits);

// Ends the back-offs of the keys that match, under the named rule or under all. Returns how many there were.
std::size_t end_back_offs(const Rules& rules, const std::string& rule, const std::optional<KeyPattern>& pattern,
                          TimePoint now);

// Returns each key that is backed off under any rule, once.
std::vector<std::string> backed_off_keys(const Rules& rules);

// Whether the key is backed off, or has been within its rule's period.
bool has_backed_off_lately(const Rules& rules, const Rule& rule, const CounterId& counter, TimePoint now);

// Whose mail a receiver wants slower.
enum class Throttled : std::uint8_t { no_mail, this_server, one_sender, one_domain };

// What a receiver has answered for one recipient.
struct ReceiverAnswer {
    std::string provider;                      // of the host that has answered
    std::string domain;                        // the recipient's; "" if the log names none
    Throttled throttled = Throttled::no_mail;  // if no mail is, this was delivered
    TimePoint queued;                          // when the MTA took the mail, at the earliest
    std::string reply;
    std::uint64_t attempts = 0;   // how many the provider has had from this node
    bool is_named_by_dns = true;  // mail is counted under that provider, as it is not under a smarthost
    bool is_main_route = true;    // it takes a real share of all the site's mail
};

// BackOffControl moves the shares by the answers that one node sees. It is for one thread.
class BackOffControl {
public:
    // This is for the rules that go by the receiver, and the next for the others.
    void follow(const Rules& rules, const ReceiverAnswer& answer, CounterStore& store);
    void follow(const Rules& rules, const ReceiverAnswer& answer, const Message& mail, CounterStore& store);

private:
    struct Throttle {
        TimePoint at;
        std::uint64_t attempts = 0;
    };

    void move_share(const Rules& rules, const Rule& rule, const CounterId& counter, const ReceiverAnswer& answer,
                    CounterStore& store);
    void cut(const Rules& rules, const Rule& rule, const CounterId& counter, const ReceiverAnswer& answer,
             CounterStore& store);
    void raise(const Rules& rules, const Rule& rule, const CounterId& counter, TimePoint now);
    // Ends the back-off of the least busy receiver, unless that has had more attempts. Returns whether it has.
    bool make_room(const Rules& rules, std::uint64_t attempts, TimePoint now);

    std::map<CounterId, Throttle> last_throttled_;  // of the keys that are backed off
};

}  // namespace mailweir
