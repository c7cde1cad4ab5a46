#include "providers/feedback/log_follower.hpp"
#include "tests/unit/support/basics.hpp"

namespace mailweir::test {

struct FollowedLog {
    void append(std::string_view text) const { std::ofstream(log, std::ios::app) << text; }
    void restart() { follower = follow_file(log, follower->place()); }
    [[nodiscard]] Texts new_lines() const {
        Texts all;
        for (Texts some = follower->read(); !some.empty(); some = follower->read())
            all.insert(all.end(), some.begin(), some.end());
        return all;
    }

    Scratch scratch;
    Path log = scratch.write("mail.log", "older\nhalf a l");
    std::unique_ptr<LogFollower> follower = follow_file(log, std::nullopt);
};

BOOST_FIXTURE_TEST_SUITE(followed_log, FollowedLog)

BOOST_AUTO_TEST_CASE(only_whole_new_lines_are_given_also_across_a_restart) {
    append("ine\none\ntw");
    BOOST_TEST(new_lines() == Texts{"one"});
    restart();
    append("o\n");
    BOOST_TEST(new_lines() == Texts{"two"});
}

BOOST_AUTO_TEST_CASE(a_log_that_was_copied_and_truncated_is_read_to_its_end_first) {
    append("ine\none\n");
    std::filesystem::copy_file(log, scratch.path() / "mail.log.1");
    std::filesystem::resize_file(log, 0);
    append("two\n");
    BOOST_TEST(new_lines() == (Texts{"one", "two"}));
    restart();
    BOOST_TEST(new_lines().empty());
}

BOOST_AUTO_TEST_CASE(the_rest_of_an_overlong_line_cannot_pass_for_a_line) {
    const std::string longest(32UL * 1024, 'x');
    append("ine\n" + longest);
    BOOST_TEST((new_lines() == Texts{longest}));
    restart();
    append("status=bounced\nnext\n");
    BOOST_TEST(new_lines() == Texts{"next"});
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
