#include "delayq/backend/shared/shared_table.hpp"

#include <span>

#include "common/base/random.hpp"
#include "common/storage/record.hpp"
#include "delayq/backend/shared/compression.hpp"

namespace mailweir {
namespace {

using Arguments = ScheduleScript::Arguments;

Entry entry_in(const RedisReply& row) {
    auto entry = unpack<Entry>(expanded_record(row.items.at(2).text));
    entry.version = number_in(row.items.at(1));
    return entry;
}

SharedTable::Row row_in(const RedisReply& row) {
    return {row.items.at(0).text, row.items.size() > 1 ? std::optional(entry_in(row)) : std::nullopt};
}

std::vector<SharedTable::Row> rows_in(const RedisReply& reply) {
    std::vector<SharedTable::Row> rows(reply.items.size());
    std::ranges::transform(reply.items, rows.begin(), row_in);
    return rows;
}

SharedTable::OwnChange change_in(const RedisReply& reply) {
    if (reply.items.empty()) return {};
    return {number_in(reply.items.at(0)), number_in(reply.items.at(1))};
}

Arguments lease_of(const Turn& turn) {
    return {{"id", turn.id}, {"lease", turn.lease}};
}

}  // namespace

std::vector<SharedTable::Row> SharedTable::read(const std::vector<std::string>& ids, bool skips_leased) {
    return rows_in(script_.run("read", {{"ids", ids}, {"skips_leased", skips_leased}}));
}

SharedTable::Page SharedTable::scan(const std::string& cursor) {
    const RedisReply reply = script_.run("scan", {{"cursor", cursor}});
    Page page{.cursor = reply.items.at(0).text};
    std::ranges::transform(reply.items.at(1).items, std::back_inserter(page.entries), entry_in);
    return page;
}

bool SharedTable::put(Entry& entry) {
    const std::uint64_t version = number_in(script_.run(
        "put", {{"id", entry.id()}, {"version", entry.version}, {"record", compressed_record(pack(entry))}}));
    if (version == 0) throw ScheduleConflict();
    entry.version = version;
    return version > 1;
}

SharedTable::OwnChange SharedTable::remove(const std::string& id, bool for_good) {
    return change_in(script_.run("remove", {{"id", id}, {"for_good", for_good}}));
}

std::vector<SharedTable::Presence> SharedTable::look_up(const std::vector<std::string>& ids, bool sweeping) {
    constexpr std::size_t batch = 100;  // Redis does nothing else meanwhile
    std::vector<Presence> presences;
    for (std::span rest(ids); !rest.empty(); rest = rest.subspan(std::min(batch, rest.size()))) {
        const auto some = rest.first(std::min(batch, rest.size()));
        for (const RedisReply& answer :
             script_.run("look_up", {{"ids", std::vector(some.begin(), some.end())}, {"sweeping", sweeping}}).items) {
            const Presence if_absent = answer.text == "gone" ? Presence::gone : Presence::missing;
            presences.push_back(answer.text == "known" ? Presence::known : if_absent);
        }
    }
    return presences;
}

bool SharedTable::migrate_some() {
    auto entries = Arguments::array();
    for (const RedisReply& old : script_.run("migrate", {{"entries", entries}}).items)
        entries.push_back({{"id", old.items.at(0).text}, {"record", compressed_record(old.items.at(1).text)}});
    return !entries.empty() && !script_.run("migrate", {{"entries", entries}}).items.empty();
}

SharedTable::Changes SharedTable::changes_after(std::uint64_t stamp) {
    const RedisReply reply = script_.run("follow", {{"stamp", stamp}});
    Changes changes{.turns_taken = number_in(reply.items.at(1))};
    const std::vector<RedisReply>& read = reply.items.at(0).items;
    if (read.empty()) return changes;
    changes.stamp = number_in(read.at(0));
    changes.is_all = number_in(read.at(2)) == 1;
    for (const RedisReply& item : read.at(1).items) {
        if (item.items.empty())
            changes.items.emplace_back(item.text);
        else
            changes.items.emplace_back(row_in(item));
    }
    for (const RedisReply& turn : reply.items.at(2).items)
        changes.turns[turn.items.at(0).text] = unpack<std::vector<Lane>>(turn.items.at(1).text);
    return changes;
}

std::vector<SharedTable::Row> SharedTable::lease(std::vector<Turn>& turns, std::uint64_t turns_taken) {
    const std::string lease = random_token(20);
    auto list = Arguments::array();
    for (Turn& turn : turns) {
        turn.lease = lease;
        list.push_back({{"id", turn.id}, {"lanes", pack(turn.lanes)}});
    }
    return rows_in(script_.run("lease", {{"turns", std::move(list)}, {"lease", lease}, {"turns_taken", turns_taken}}));
}

std::optional<Turn> SharedTable::lease_message(const std::string& id) {
    Turn turn{.id = id, .lease = random_token(20)};
    Arguments arguments = lease_of(turn);
    arguments["lanes"] = pack(turn.lanes);
    return number_in(script_.run("lease_message", std::move(arguments))) == 1 ? std::optional(std::move(turn))
                                                                              : std::nullopt;
}

bool SharedTable::renew_lease(const Turn& turn) {
    return number_in(script_.run("renew_lease", lease_of(turn))) == 1;
}

std::optional<Entry> SharedTable::renew_and_read(const Turn& turn) {
    return row_in(script_.run("renew_and_read", lease_of(turn))).entry;
}

SharedTable::OwnChange SharedTable::end_leases(const std::vector<Turn>& turns, const std::string& news) {
    Arguments arguments{{"turns", Arguments::array()}};
    for (const Turn& turn : turns) arguments["turns"].push_back(lease_of(turn));
    if (!news.empty()) arguments["news"] = news;
    return change_in(script_.run("end_leases", std::move(arguments)));
}

bool SharedTable::is_whole() {
    epoch_ = script_.run("epoch", {{"epoch", random_token(20)}}).text;
    return script_.whole();
}

}  // namespace mailweir
