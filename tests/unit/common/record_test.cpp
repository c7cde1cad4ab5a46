#include "common/storage/record.hpp"

#include <nlohmann/json.hpp>

#include "tests/unit/support/basics.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(records)

struct Sample {
    std::string text = "default";
    std::vector<Duration> durations;
    std::optional<std::uint64_t> maybe;
    std::map<std::string, bool> by_name;
    std::map<std::uint32_t, std::string> by_number;
    bool operator==(const Sample&) const = default;
};
BOOST_DESCRIBE_STRUCT(Sample, (), (text, durations, maybe, by_name, by_number))

std::string as_another_library_packs(std::string_view json) {
    std::string bytes;
    nlohmann::json::to_msgpack(nlohmann::json::parse(json), bytes);
    return bytes;
}

BOOST_AUTO_TEST_CASE(come_back_whole_at_every_width) {
    Sample sample{std::string(70'000, '\xff') + '\0', {}, UINT64_MAX, {{"", true}}, {{7, ""}}};
    for (int bits = 0; bits < 63; ++bits)
        for (const std::int64_t count : {(std::int64_t{1} << bits) - 1, std::int64_t{1} << bits})
            sample.durations.insert(sample.durations.end(), {Duration(count), Duration(-count - 1)});
    BOOST_TEST((unpack<Sample>(pack(sample)) == sample));
}

BOOST_AUTO_TEST_CASE(are_message_pack_with_sorted_names) {
    BOOST_TEST(
        pack(Sample{"a", {1s}, {}, {{"b", true}}, {{7, "c"}}}) ==
        as_another_library_packs(
            R"({"by_name": {"b": true}, "by_number": [[7, "c"]], "durations": [1000000], "maybe": null, "text": "a"})"));
}

BOOST_AUTO_TEST_CASE(may_gain_and_lack_members) {
    const std::string bytes = as_another_library_packs(R"({"later": [{"a": [1.5, -2, "x"]}, null], "maybe": 3})");
    BOOST_TEST((unpack<Sample>(bytes) == Sample{.maybe = 3}));
}

BOOST_AUTO_TEST_CASE(may_neither_gain_nor_lack_members_if_read_strictly) {
    const auto read = [](std::string_view members) {
        const std::string json = fmt::format(R"([{{"by_name": {{}}, "by_number": [], "durations": [], {}}}])", members);
        return error_of([&] { unpack<std::vector<Sample>>(as_another_library_packs(json), Reading::strict); });
    };
    BOOST_TEST(read(R"("maybe": 3, "text": "a")").empty());
    BOOST_TEST(has(read(R"("maybe": 3, "later": "a")"), "unknown member later"));
    BOOST_TEST(has(read(R"("maybe": 3)"), "lacks a member"));
}

BOOST_AUTO_TEST_CASE(are_refused_if_cut_short_too_long_or_of_another_type) {
    const std::string bytes = pack(Sample{"text", {1h}, 300, {{"b", true}}, {{7, "c"}}});
    for (std::size_t length = 0; length < bytes.size(); ++length)
        BOOST_CHECK_THROW(unpack<Sample>(bytes.substr(0, length)), BadValue);
    BOOST_CHECK_THROW(unpack<Sample>(bytes + '\0'), BadValue);
    BOOST_CHECK_THROW(unpack<Sample>(as_another_library_packs(R"({"text": 1})")), BadValue);
    BOOST_CHECK_THROW(unpack<Texts>("\xdd\xff\xff\xff\xff"), BadValue);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
