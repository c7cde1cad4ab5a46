// The command line sends these requests to the milter's control socket, where KeyCommandHandler answers them. Keys are
// as the operator typed them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "limiter/controls/directives.hpp"
#include "limiter/decision/explain.hpp"
#include "limiter/decision/usage.hpp"

namespace mailweir {

struct AskUsage {
    static constexpr std::string_view name = "usage";
    using Reply = std::vector<Usage>;
    std::string key;
};
BOOST_DESCRIBE_STRUCT(AskUsage, (), (key))

struct UsagePage {
    std::vector<Usage> fullest;
    std::uint64_t next = 0;  // 0 at the end
};
BOOST_DESCRIBE_STRUCT(UsagePage, (), (fullest, next))

struct AskTop {
    static constexpr std::string_view name = "top";
    using Reply = UsagePage;
    std::string rule;  // empty for all rules
    std::size_t keys = 0;
    std::uint64_t cursor = 0;
};
BOOST_DESCRIBE_STRUCT(AskTop, (), (rule, keys, cursor))

struct AskExplanation {
    static constexpr std::string_view name = "explain";
    using Reply = Explanation;
    Message message;
};
BOOST_DESCRIBE_STRUCT(AskExplanation, (), (message))

struct DirectiveGiven {
    Directive directive;
    bool was_in_force = false;
};
BOOST_DESCRIBE_STRUCT(DirectiveGiven, (), (directive, was_in_force))

// A freeze, a thaw, a reset, or an override or its end.
struct GiveDirective {
    static constexpr std::string_view name = "order";
    using Reply = DirectiveGiven;
    Directive directive;
    std::optional<Duration> lasting;
};
BOOST_DESCRIBE_STRUCT(GiveDirective, (), (directive, lasting))

struct AskDirectives {
    static constexpr std::string_view name = "directives";
    using Reply = std::vector<Directive>;  // those in force
};
BOOST_DESCRIBE_STRUCT(AskDirectives, (), ())

struct AskStoreTrouble {
    static constexpr std::string_view name = "store_trouble";
    using Reply = std::string;  // why the store is down, or empty while it is up
};
BOOST_DESCRIBE_STRUCT(AskStoreTrouble, (), ())

}  // namespace mailweir
