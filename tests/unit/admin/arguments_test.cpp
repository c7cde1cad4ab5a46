#include "admin/arguments.hpp"

#include "tests/unit/support/basics.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(operators_arguments)

// A selector that was passed over would widen a deletion, and the audit would not show it.
BOOST_AUTO_TEST_CASE(each_selector_narrows_the_selection_and_is_told_to_the_audit) {
    const std::map<std::string, std::string> samples{{"STATE", "frozen"}, {"DURATION", "2h"}};
    for (const Argument& argument : selector_arguments()) {
        const std::string value = samples.contains(argument.type) ? samples.at(argument.type) : "x";
        Selection selection;
        set_selector(selection, argument.name, value);
        BOOST_TEST(selection_in_words(selection) == fmt::format("{}={}", argument.name, value));
    }
}

BOOST_AUTO_TEST_CASE(a_selector_that_is_not_understood_is_refused) {
    for (const auto& [name, value] : {std::pair{"sendr", "a@example.org"},
                                      {"state", "held"},
                                      {"stranded", "false"},
                                      {"known", "yes"},
                                      {"older_than", "soon"}}) {
        Selection selection;
        BOOST_CHECK_THROW(set_selector(selection, name, value), BadValue);
    }
}

// In an override, 0 means that the rule's limit stays.
BOOST_AUTO_TEST_CASE(a_limit_that_is_not_understood_is_refused_and_never_read_as_zero) {
    for (const char* setting : {"count=0", "count=", "count=-1", "count=5k", "count", "count=1=2", "cuont=5", "size=0",
                                "count=99999999999999999999", "distinct.colour=2"})
        BOOST_CHECK_THROW(parse_limits({setting}), BadValue);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
