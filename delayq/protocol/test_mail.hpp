// `mailweir doctor --test-mail` sends these requests to the milter and the sidecar. The milter holds the one message
// that carries the token, whatever the rules say, and the sidecar releases it at once and remembers how that went.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <boost/describe/class.hpp>

namespace mailweir {

constexpr std::string_view test_header = "X-Mailweir-Test";

struct ExpectTestMail {
    static constexpr std::string_view name = "expect_test_mail";
    using Reply = std::string;  // the token, for the value of test_header
};
BOOST_DESCRIBE_STRUCT(ExpectTestMail, (), ())

struct TestHold {
    std::string id;
    std::string queue_id;
    std::string service;  // as in WayIn
};
BOOST_DESCRIBE_STRUCT(TestHold, (), (id, queue_id, service))

struct AskTestHold {
    static constexpr std::string_view name = "test_hold";
    using Reply = std::optional<TestHold>;  // nothing until the expected message is held
};
BOOST_DESCRIBE_STRUCT(AskTestHold, (), ())

struct TestRelease {
    std::string id;
    std::string relay;
    std::string twin;  // empty if it used none
    bool delivered = false;
    std::string reply;
};
BOOST_DESCRIBE_STRUCT(TestRelease, (), (id, relay, twin, delivered, reply))

struct AskTestRelease {
    static constexpr std::string_view name = "test_release";
    using Reply = TestRelease;  // the latest attempt with any test message
};
BOOST_DESCRIBE_STRUCT(AskTestRelease, (), ())

}  // namespace mailweir
