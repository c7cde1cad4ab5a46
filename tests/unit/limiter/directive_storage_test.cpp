// Directives are stored and followed change by change, and those of version 0.1 keep their meaning.
#include <fcntl.h>

#include "common/storage/checksum.hpp"
#include "common/storage/record.hpp"
#include "delayq/scheduler/freeze_watch.hpp"
#include "limiter/controls/directive_exchange.hpp"
#include "limiter/controls/directive_migration.hpp"
#include "milter/service/directive_saver.hpp"
#include "tests/unit/support/basics.hpp"
#include "tests/unit/support/stores.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(directive_storage)

constexpr TimePoint stored_at(std::chrono::days(20'000));

Directive freeze_of(const std::string& key, bool in_force = true, const std::string& rule = "") {
    return {.counter = {rule, key}, .changed = stored_at, .in_force = in_force};
}

bool freezes_sender(const Directives& directives, const std::string& sender) {
    return !directives.freezes_of({.sender = sender}, {}).empty();
}

struct Node {
    void order(const std::string& sender, bool in_force = true) const {
        milter.directives()->order(freeze_of("sender:" + sender, in_force), stored_at);
    }

    Scratch folder;
    Path file = folder.path() / "directives";
    DirectiveSaver milter{file};
    FreezeWatch sidecar{file};
};

BOOST_FIXTURE_TEST_CASE(the_bytes_written_and_read_grow_linearly_with_the_freezes, Node) {
    constexpr std::size_t freezes = 1000;
    DirectiveReader reader(file);
    std::size_t records_read = 0;
    for (std::size_t i = 0; i < freezes; ++i) {
        const std::uint64_t edition = milter.directives()->edition();
        order(std::to_string(i) + "@ex.test");
        BOOST_REQUIRE(milter.directives()->changes_since(edition).directives.size() == 1U);
        sidecar.refresh();
        BOOST_REQUIRE(sidecar.take_changes().size() == 1U);
        records_read += reader.read().directives.size();  // it reads all that has been written
    }
    BOOST_TEST(records_read < 3 * freezes);
    BOOST_TEST(load_directives(file).size() == freezes);
    BOOST_TEST(
        (freezes_sender(sidecar.directives(), "0@ex.test") && freezes_sender(sidecar.directives(), "999@ex.test")));
}

BOOST_FIXTURE_TEST_CASE(freezes_and_thaws_in_any_order_reach_the_sidecar_and_outlast_a_restart, Node) {
    constexpr std::size_t senders = 7;
    std::array<bool, senders> is_frozen{};
    for (std::size_t step = 0; step < 600; ++step) {
        const std::uint64_t draw = hash64(std::to_string(step));
        const std::size_t chosen = draw % senders;
        is_frozen.at(chosen) = draw / senders % 2 == 0;
        order(std::to_string(chosen) + "@ex.test", is_frozen.at(chosen));
        sidecar.refresh();
        const DirectiveSaver restarted(step % 20 == 0 ? file : folder.path() / "absent");
        for (std::size_t i = 0; i < senders; ++i) {
            const std::string sender = std::to_string(i) + "@ex.test";
            BOOST_REQUIRE(freezes_sender(*milter.directives(), sender) == is_frozen.at(i));
            BOOST_REQUIRE(freezes_sender(sidecar.directives(), sender) == is_frozen.at(i));
            if (step % 20 == 0) BOOST_REQUIRE(freezes_sender(*restarted.directives(), sender) == is_frozen.at(i));
        }
    }
    BOOST_TEST(std::filesystem::file_size(file) < 80'000U);
}

BOOST_FIXTURE_TEST_CASE(a_batch_that_a_crash_has_cut_short_is_ignored_and_overwritten, Node) {
    order("al@ex.test");
    order("bo@ex.test");
    File(file, O_WRONLY | O_APPEND).write("half a batch");
    BOOST_TEST(load_directives(file).size() == 2U);
    order("cy@ex.test");
    BOOST_TEST(load_directives(file).size() == 3U);
}

BOOST_FIXTURE_TEST_CASE(any_lost_or_changed_byte_is_damage, Node) {
    order("al@ex.test");
    order("bo@ex.test");
    const std::string whole = read_file(file);
    for (std::size_t at = 0; at < whole.size(); ++at) {
        std::string changed = whole;
        changed[at] = static_cast<char>(changed[at] ^ 3);
        for (const std::string& damaged : {whole.substr(0, at), changed}) {
            File(file, O_WRONLY | O_TRUNC).write(damaged);
            BOOST_CHECK_THROW(load_directives(file), Failure);
        }
    }
}

BOOST_FIXTURE_TEST_CASE(a_removed_file_is_written_whole_at_the_next_change, Node) {
    order("al@ex.test");
    std::filesystem::remove(file);
    order("bo@ex.test");
    BOOST_TEST(load_directives(file).size() == 2U);
}

BOOST_AUTO_TEST_CASE(todays_spelling_is_not_migrated) {
    for (const char* key : {"", "global", "user:@ex.test", "sender:news-*@ex.test", "sender:\\*@ex.test",
                            "sender:\\@ex.test", "client:2001:db8::/64", "user:al,sender:al@ex.test"})
        BOOST_TEST(migrated(freeze_of(key)).counter.key == key);
    BOOST_TEST(migrated(freeze_of("sender:\\*@ex.test", true, "r")).counter.key == "sender:\\*@ex.test");
}

BOOST_AUTO_TEST_CASE(a_key_of_format_1_still_means_only_itself_and_can_be_thawed) {
    const Scratch folder;
    const Path file = folder.path() / "directives";
    const std::string packed = pack(std::vector{freeze_of("sender:*@ex.test", true, "r")});
    replace_file(file, "mailweir directives 1\n" + Checksum::of(packed).bytes() + packed);
    const DirectiveSaver milter(file);
    BOOST_TEST(freezes_sender(*milter.directives(), "*@ex.test"));
    BOOST_TEST(!freezes_sender(*milter.directives(), "al@ex.test"));
    milter.directives()->order(freeze_of("sender:\\*@ex.test", false), stored_at);
    BOOST_TEST(!DirectiveSaver(file).directives()->has_freezes());
}

BOOST_AUTO_TEST_CASE(a_key_of_version_0_1_in_redis_is_put_under_todays_spelling) {
    const std::string prefix = random_token(10);
    Directives old_node;
    old_node.merge({freeze_of("sender:*@ex.test", true, "r")});
    DirectiveExchange(RedisServer::client(), prefix, old_node).run(stored_at);

    Directives node;
    DirectiveExchange exchange(RedisServer::client(), prefix, node);
    for (int round = 0; round < 3; ++round) exchange.run(stored_at);
    BOOST_TEST((freezes_sender(node, "*@ex.test") && !freezes_sender(node, "al@ex.test")));
    std::set<std::string> fields;
    const RedisScript list_fields("return redis.call('HKEYS', KEYS[1])");
    const RedisReply reply = RedisServer::client().run(list_fields, {redis_key_prefix(prefix) + "directives"}, {});
    for (const RedisReply& field : reply.items) fields.insert(field.text);
    BOOST_TEST((fields == std::set<std::string>{"edition", "freeze:sender:\\*@ex.test"}));
}

// An override as version 0.2 stored it.
struct OverrideOfVersion2 {
    Directive::Kind kind = Directive::Kind::override;
    Amounts limits{.recipients = 7};
    std::map<std::string, std::uint64_t> distinct{{"header:subject", 3}};
    std::map<std::string, std::uint64_t> failures{{"failure_share", unlimited}};
};
BOOST_DESCRIBE_STRUCT(OverrideOfVersion2, (), (kind, limits, distinct, failures))

BOOST_AUTO_TEST_CASE(an_override_of_version_2_keeps_all_its_limits) {
    const std::vector<Limit> expected{{{LimitKind::recipients}, 7},
                                      {{LimitKind::distinct, "header:subject"}, 3},
                                      {{LimitKind::failure_share}, unlimited}};
    BOOST_TEST((unpack<StoredDirective>(pack(OverrideOfVersion2())).directive.limits.all() == expected));
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
