#include "sources/readers/readers.hpp"
#include "tests/unit/support/basics.hpp"

namespace mailweir::test {
namespace {

SourceTable table_of_csv(std::string_view text) {
    const Scratch scratch;
    const Path file = scratch.write("plans.csv", text);
    // The reader waits for a file that has only just been written.
    std::filesystem::last_write_time(file, std::filesystem::last_write_time(file) - 1min);
    return read_csv({.path = file});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(csv_source)

BOOST_AUTO_TEST_CASE(only_the_key_and_the_limits_are_kept_whatever_the_separator) {
    for (const char separator : {',', ';', '\t'}) {
        std::string text = "Total Size|password|KEY\r\n1G|\"a|\"\"b\"|ann\r\n\r\n||bea\r\n";
        std::ranges::replace(text, '|', separator);
        const SourceTable table = table_of_csv(text);
        BOOST_TEST(table.columns == (Texts{"key", "total_size"}));
        BOOST_TEST(table.ignored_columns == Texts{"password"});
        BOOST_TEST(table.cells == (Texts{"ann", "1G", "bea", ""}));
        BOOST_TEST(table.numbers == (std::vector<std::uint32_t>{2, 4}));
    }
}

BOOST_AUTO_TEST_CASE(a_row_with_too_many_cells_is_set_aside) {
    const SourceTable table = table_of_csv("key,count\nann,1,000\nbea,5\n");
    BOOST_TEST(table.cells == (Texts{"bea", "5"}));
    BOOST_TEST(table.bad_rows.at(0).number == 2U);
}

BOOST_AUTO_TEST_CASE(a_file_that_is_cut_short_or_ambiguous_is_refused_whole) {
    for (const char* text : {"", "ann,5\n", "key,count\nann,5\nbe", "key,count\nann,\"5", "key,count\na\"nn,5\n",
                             "key,count,Count\nann,5,6\n"})
        BOOST_CHECK_THROW(table_of_csv(text), BadValue);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
