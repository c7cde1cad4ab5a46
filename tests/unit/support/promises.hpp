// Promises is a model of what docs/architecture.md promises. It is told what is submitted, ordered and delivered, and
// fails the test as soon as a promise is broken. It shares no code with the limiter or the scheduler.
#pragma once

#include <map>
#include <set>

#include "tests/unit/support/basics.hpp"

namespace mailweir::test {

class Promises {
public:
    struct Limit {
        std::string per;  // "user", "recipient_domain" or "global"
        bool counts_recipients = false;
        std::size_t amount = 1;
        std::chrono::seconds period{};
    };
    struct Mail {
        std::string id;
        std::string login;
        std::set<std::string> owed;  // the recipients that have yet to get it
        std::set<std::string> may_repeat;
        std::set<std::string> counted_for;  // keys
        std::string order_class;            // it may not overtake older mail of this class; "" if it is in none
        bool is_held = false;
        bool is_released = false;
        bool was_released = false;
        bool is_deleted = false;
    };

    // Notes that the relay has taken the message for these recipients, in a delivery that began under these limits.
    void delivered(std::size_t number, const Texts& recipients, TimePoint began, const std::vector<Limit>& limits) {
        Mail& mail = all.at(number);
        BOOST_TEST_REQUIRE(!(mail.is_held || mail.is_deleted), "contained: " << number << " is held or deleted");
        BOOST_TEST_REQUIRE((mail.id.empty() || !paused), "contained: " << number << " has left during a pause");
        BOOST_TEST_REQUIRE((mail.is_released || !frozen.contains(mail.login)), "contained: " << number << " is frozen");
        for (const std::string& to : recipients)
            BOOST_TEST_REQUIRE(mail.owed.erase(to) + mail.may_repeat.erase(to) > 0U,
                               "once: " << number << " to " << to);
        for (std::size_t older = 0; older < number && !mail.order_class.empty(); ++older)
            BOOST_TEST_REQUIRE((all[older].order_class != mail.order_class || all[older].owed.empty()),
                               "fair: " << number << " has overtaken " << older);
        for (const Limit& limit : mail.was_released ? std::vector<Limit>() : limits)
            for (const std::string& to : recipients) count(mail, to, began, limit);
    }

    void require_nothing_owed() const {
        for (std::size_t number = 0; number < all.size(); ++number)
            BOOST_TEST_REQUIRE((all[number].owed.empty() || all[number].is_deleted), "lost or stuck: " << number);
    }

    std::vector<Mail> all;
    std::set<std::string> frozen;
    bool paused = false;

private:
    struct Sent {
        TimePoint at;
        std::size_t limit;
    };

    // Deliveries end in any order, so every stretch that has this one in it is checked.
    void count(Mail& mail, const std::string& to, TimePoint at, const Limit& limit) {
        std::string key = limit.per;
        if (limit.per != "global") key += ' ' + (limit.per == "user" ? mail.login : to.substr(to.find('@')));
        if (!mail.counted_for.insert(key).second && !limit.counts_recipients) return;
        std::vector<Sent>& sent = sent_[key];
        sent.push_back({at, limit.amount});
        for (const Sent& last : sent) {
            if (last.at < at) continue;
            const auto within = std::ranges::count_if(
                sent, [&](const Sent& other) { return other.at <= last.at && other.at > last.at - limit.period; });
            BOOST_TEST_REQUIRE(static_cast<std::size_t>(within) <= last.limit, "exact: too much for " << key);
        }
    }

    std::map<std::string, std::vector<Sent>> sent_;
};

}  // namespace mailweir::test
