#include "mta/postfix/milter_list.hpp"

#include "tests/unit/support/basics.hpp"

namespace mailweir::test {
namespace {

OurMilter milter_at(const Path& socket) {
    return {Endpoint{.path = socket}, "/var/spool/postfix"};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(postfix_milter_list)

BOOST_AUTO_TEST_CASE(a_socket_is_reached_by_the_path_that_the_services_chroot_gives_it) {
    const OurMilter milter = milter_at("/var/spool/postfix/mailweir/milter");
    BOOST_TEST(milter.address() == "unix:mailweir/milter");
    BOOST_TEST(milter_at("/run/mailweir/milter").address() == "unix:/run/mailweir/milter");
    for (const bool chrooted : {true, false}) {
        const PostfixService service{.chrooted = chrooted};
        BOOST_TEST(milter.is_reached_by("{ local:mailweir/milter, default_action=accept }", service));
        BOOST_TEST(milter.is_reached_by("unix:/mailweir/milter", service) == chrooted);
        BOOST_TEST(milter.is_reached_by("unix:/var/spool/postfix/mailweir/milter", service) == !chrooted);
        BOOST_TEST(!milter.is_reached_by("unix:mailweir/milter2", service));
    }
}

BOOST_AUTO_TEST_CASE(removing_mailweir_leaves_the_other_milters_as_they_were_written) {
    const OurMilter milter = milter_at("/var/spool/postfix/m");
    for (const auto& [list, rest] : {std::pair{"unix:m", ""},
                                     {"unix:m, unix:a", "unix:a"},
                                     {"unix:a, { unix:m, default_action=accept }  unix:b", "unix:a  unix:b"},
                                     {"unix:m { unix:a, x=y },unix:/m", "{ unix:a, x=y }"}})
        BOOST_TEST(milter.removed_from({list, list}) == rest);
    BOOST_TEST(milter.removed_from({"$dkim, unix:m", "unix:a, unix:m"}) == "$dkim");
    BOOST_TEST(milter.removed_from({"$both", "unix:a, unix:m"}) == "unix:a");
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
