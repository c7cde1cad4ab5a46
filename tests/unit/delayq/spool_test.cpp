#include <future>

#include "spool/oldest_files.hpp"
#include "spool/spool_file.hpp"
#include "spool/spool_writer.hpp"
#include "tests/unit/support/basics.hpp"

namespace mailweir::test {

struct SpoolFixture {
    void restart(const SpoolLimits& limits) { writer = std::make_unique<SpoolWriter>(scratch.path(), limits); }

    Path hold(const std::string& key, std::string_view content) const {
        const auto capture = writer->begin();
        for (std::size_t at = 0; at < content.size(); at += 50000) capture->append(content.substr(at, 50000));
        const Envelope envelope{.message = {.sender = key, .size = content.size()}, .held = {{{0}, {{"rule", key}}}}};
        const std::string id = writer->hold(*capture, envelope);
        for (const auto& file : std::filesystem::directory_iterator(scratch.path() / "incoming"))
            if (SpoolName::id_in(file.path().filename().native()) == id) return file;
        return {};
    }

    Scratch scratch;
    std::unique_ptr<SpoolWriter> writer = std::make_unique<SpoolWriter>(scratch.path(), SpoolLimits{.min_free = 0});
};

BOOST_FIXTURE_TEST_SUITE(the_spool, SpoolFixture)

BOOST_AUTO_TEST_CASE(gives_back_any_bytes_small_or_large) {
    for (const std::size_t size : {std::size_t{0}, std::size_t{100}, 5 * Capture::memory_limit + 7}) {
        std::string content = "Subject: x\r\n\r\n";
        for (std::size_t i = 0; i < size; ++i) content += static_cast<char>(i * 7);
        const Path path = hold("k\xFF", content);
        BOOST_TEST(SpoolName::size_in(path.filename().native()) == std::filesystem::file_size(path));
        SpoolFile file(path);
        BOOST_TEST(file.headers() == "Subject: x\r\n");
        BOOST_TEST(file.envelope().held.at(0).holds.at(0).key == "k\xFF");
        BOOST_TEST(file.envelope().eight_bit == (size > 0));
        std::string stored;
        while (!file.at_end()) stored += file.read();
        BOOST_TEST((stored == content));
    }
}

BOOST_AUTO_TEST_CASE(finds_no_headers_in_a_message_that_has_none) {
    BOOST_TEST(SpoolFile(hold("k", "\r\nbody\r\n\r\nmore\r\n")).headers().empty());
}

BOOST_AUTO_TEST_CASE(notices_a_change_to_any_byte_of_a_file) {
    const std::string sound = read_file(hold("k", "Subject: x\r\n\r\nbody\r\n"));
    for (std::size_t at = 0; at < sound.size(); ++at) {
        std::string altered = sound;
        ++altered[at];
        const auto read_all = [&] {
            SpoolFile file(scratch.write("altered", altered));
            file.read();
            return file.envelope();
        };
        BOOST_CHECK_THROW(read_all(), DamagedFile);
    }
}

BOOST_AUTO_TEST_CASE(touches_the_disk_only_for_large_mail_and_leaves_nothing_of_it) {
    auto content = writer->begin();
    content->append(std::string(Capture::memory_limit, 'x'));
    BOOST_TEST(std::filesystem::is_empty(scratch.path() / "tmp"));
    content->append("x");
    BOOST_TEST(!std::filesystem::is_empty(scratch.path() / "tmp"));
    content.reset();
    BOOST_TEST(std::filesystem::is_empty(scratch.path() / "tmp"));
}

BOOST_AUTO_TEST_CASE(keeps_max_held_for_each_key_through_moves_removals_and_a_restart) {
    restart({.max_held = 2, .min_free = 0});
    const Path first = hold("al", "x");
    hold("al", "x");
    std::filesystem::rename(first, scratch.path() / "queue" / first.filename());
    BOOST_CHECK_THROW(hold("al", "x"), QueueFull);
    restart({.max_held = 2, .min_free = 0});
    BOOST_CHECK_THROW(hold("al", "x"), QueueFull);
    BOOST_CHECK_NO_THROW(hold("bo", "x"));
    std::filesystem::remove(scratch.path() / "queue" / first.filename());
    BOOST_CHECK_NO_THROW(hold("al", "x"));
    BOOST_CHECK_THROW(hold("al", "x"), QueueFull);
}

BOOST_AUTO_TEST_CASE(gives_one_key_a_tenth_of_max_size_and_all_keys_the_whole) {
    const Path sample = hold("0", "0123456789");
    const Bytes size = std::filesystem::file_size(sample);
    std::filesystem::remove(sample);
    restart({.max_size = 10 * size, .min_free = 0});
    for (int key = 0; key < 10; ++key) {
        hold(std::to_string(key), "0123456789");
        if (key < 9) BOOST_TEST(has(error_of([&] { hold(std::to_string(key), "x"); }), "tenth of max_size"));
    }
    BOOST_TEST(has(error_of([&] { hold("new", "x"); }), "its max_size"));
}

BOOST_AUTO_TEST_CASE(takes_nothing_on_a_nearly_full_disk) {
    restart({.min_free = Bytes{1} << 60U});
    BOOST_TEST(has(error_of([&] { hold("al", "x"); }), "min_free"));
}

BOOST_AUTO_TEST_CASE(does_not_count_a_message_that_it_could_not_store) {
    restart({.max_held = 1, .min_free = 0});
    std::filesystem::rename(scratch.path() / "incoming", scratch.path() / "away");
    BOOST_CHECK_THROW(hold("al", "x"), std::system_error);
    std::filesystem::rename(scratch.path() / "away", scratch.path() / "incoming");
    BOOST_CHECK_NO_THROW(hold("al", "x"));
}

BOOST_AUTO_TEST_CASE(shares_syncs_but_none_that_began_too_early_or_failed) {
    constexpr int threads = 8;
    constexpr int changes_each = 200;
    std::atomic<int> changes = 0;
    std::atomic<int> durable = 0;
    std::atomic<int> syncs = 0;
    SharedSync sync([&] {
        const int seen = changes;
        std::this_thread::sleep_for(100us);  // the disk
        if (++syncs % 3 == 0) throw std::runtime_error("the disk has failed");
        durable = seen;
    });
    const auto count_false_promises = [&] {
        int false_promises = 0;
        for (int i = 0; i < changes_each; ++i) {
            const int change = ++changes;
            if (error_of([&] { sync.run(); }).empty() && durable < change) ++false_promises;
        }
        return false_promises;
    };
    std::vector<std::future<int>> results(threads);
    for (auto& result : results) result = std::async(std::launch::async, count_false_promises);
    for (auto& result : results) BOOST_TEST(result.get() == 0);
    BOOST_TEST(syncs < threads * changes_each);
}

BOOST_AUTO_TEST_CASE(gives_more_files_than_it_can_remember_once_each_and_in_order) {
    const Scratch folder;
    for (const char* name : {"e", "b", "g", "a", "d", "f", "c"}) folder.write(name, "");
    OldestFiles line({folder.path()}, 3);
    BOOST_TEST(line.list() == 7U);
    Texts batches;
    while (!line.empty()) {
        const Texts names = line.oldest(5);
        line.drop(names);
        batches.push_back(spaced(names));
        if (batches.size() > 1) continue;
        folder.write("h", "");
        line.add("h");
    }
    BOOST_TEST(batches == (Texts{"a b c", "d e f", "g h"}), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
