#include "admin/keys/directive_admin.hpp"
#include "admin/queue/queue_types.hpp"
#include "tests/unit/support/basics.hpp"
#include "web/route.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(operators_arguments)

Selection selection_in_query(const std::string& query) {
    return GivenArguments({.query = query}, arguments_of(selectors())).read<Selection>(selectors());
}

// A selector that was passed over would widen a deletion, and the audit would not show it.
BOOST_AUTO_TEST_CASE(each_selector_narrows_the_selection_and_is_told_to_the_audit) {
    const std::map<std::string, std::string> samples{{"STATE", "frozen"}, {"DURATION", "2h"}, {"GROUP", "x"}};
    for (const Argument& argument : arguments_of(selectors())) {
        const auto sample = samples.find(argument.placeholder);
        std::string value = sample == samples.end() ? "X" : sample->second;
        if (argument.form == Argument::Form::flag) value = "true";
        const Selection selection = selection_in_query(argument.name + '=' + value);
        BOOST_TEST(selection_in_words(selection) == argument.name + '=' + value);
        BOOST_TEST(has_filter(selection) == (argument.name != "id" && argument.name != "deleted"));
    }
    constexpr std::size_t other_members = 3;  // skips_gone, as_of and scope
    BOOST_TEST(selectors().size() + other_members == boost::pfr::tuple_size_v<Selection>);
}

BOOST_AUTO_TEST_CASE(a_selector_that_is_not_understood_is_refused) {
    for (const char* query : {"sendr=a@example.org", "state=held", "stranded=false", "known=yes", "older_than=soon",
                              "user=", "user=a&user=b"})
        BOOST_CHECK_THROW(selection_in_query(query), BadValue);
}

BOOST_AUTO_TEST_CASE(a_limit_that_is_not_understood_is_refused_and_never_read_as_zero) {
    for (const char* setting :
         {"count=0", "count=", "count=-1", "count=5k", "count", "count=1=2", "cuont=5", "size=0",
          "count=99999999999999999999", "distinct.colour=2", "distinct=2", "count.user=2", "failure_share=5"})
        BOOST_CHECK_THROW(parse_limits({setting}), BadValue);
}

BOOST_AUTO_TEST_CASE(each_kind_of_limit_is_read_as_it_is_written_and_stored) {
    for (const LimitDescriptor& descriptor : limit_descriptors) {
        LimitId id{descriptor.kind};
        if (id.is_on_values()) id.field = "network";
        const LimitSet limits = parse_limits({id.name() + '=' + id.format_amount(7)});
        BOOST_TEST((unpack<LimitSet>(pack(limits)).all() == std::vector<Limit>{{id, 7}}), id.name());
    }
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
