#include "delayq/backend/shared/shared_schedule.hpp"

#include <span>

#include <fmt/format.h>

#include "common/base/random.hpp"
#include "common/storage/record.hpp"
#include "spool/spool_name.hpp"

namespace mailweir {

namespace {

std::string tag_in_script(Tag tag) {
    return fmt::format("{:016x}", tag);
}

std::vector<std::string> tags_in_script(const std::vector<Tag>& tags) {
    std::vector<std::string> texts(tags.size());
    std::ranges::transform(tags, texts.begin(), tag_in_script);
    return texts;
}

ScheduleScript::Arguments facts_of(const Entry& entry) {
    using Arguments = ScheduleScript::Arguments;
    Arguments facts{{"state", boost::describe::enum_to_string(counted_state(entry), "")},
                    {"size", SpoolName::size_in(entry.file)},
                    {"arrived", entry.envelope.arrived},
                    {"lanes", Arguments::array()},
                    {"tags", tags_in_script(entry.tags)},
                    {"keys", Arguments::array()}};
    if (const auto due = entry.due()) facts["due"] = *due;
    if (const auto birth = entry.birth()) facts["birth"] = *birth;
    for (const Lane& lane : entry.lanes())
        facts["lanes"].push_back({{"record", lane.record()}, {"gates", gates_of(lane)}});
    for (const ShareId share : SpoolName::parse(entry.file).value_or(SpoolName()).shares)
        facts["keys"].push_back(std::to_string(share));
    return facts;
}

Entry stored_entry(const RedisReply& stored) {
    auto entry = unpack<Entry>(stored.items.at(0).text);
    entry.version = number_in(stored.items.at(1));
    return entry;
}

std::vector<Entry> stored_entries(const RedisReply& batch) {
    std::vector<Entry> entries(batch.items.size());
    std::ranges::transform(batch.items, entries.begin(), stored_entry);
    return entries;
}

}  // namespace

void SharedSchedule::require_whole() const {
    if (!script_.whole()) throw QueueUnavailable("its schedule is being rebuilt");
}

std::optional<Entry> SharedSchedule::get(const std::string& id) {
    const RedisReply stored = script_.run("get", {{"id", id}});
    require_whole();
    return stored.items.at(0).text.empty() ? std::nullopt : std::optional(stored_entry(stored));
}

void SharedSchedule::put(Entry& entry) {
    // Recipients only ever leave an entry, so no other node's change can speak against this.
    if (entry.parts.empty()) return remove(entry, true);
    const std::uint64_t version = number_in(script_.run(
        "put", {{"id", entry.id()}, {"version", entry.version}, {"record", pack(entry)}, {"facts", facts_of(entry)}}));
    if (version == 0) throw ScheduleConflict();
    entry.version = version;
}

void SharedSchedule::remove(const Entry& entry, bool for_good) {
    script_.run("remove", {{"id", entry.id()}, {"for_good", for_good}, {"facts", facts_of(entry)}});
}

std::vector<Entry> SharedSchedule::after(const std::string& id) {
    const RedisReply batch = script_.run("after", {{"id", id}});
    require_whole();
    return stored_entries(batch);
}

std::vector<Entry> SharedSchedule::due_by(TimePoint now) {
    return stored_entries(script_.run("due_by", {{"time", now}}));
}

std::vector<Entry> SharedSchedule::born_by(QueueTime time) {
    return stored_entries(script_.run("born_by", {{"time", time}}));
}

std::vector<Entry> SharedSchedule::after(const std::string& id, const std::vector<Tag>& tags) {
    const RedisReply batch = script_.run("tagged_after", {{"id", id}, {"tags", tags_in_script(tags)}});
    require_whole();
    return stored_entries(batch);
}

std::uint64_t SharedSchedule::count_with(Tag tag) {
    return number_in(script_.run("count_with", {{"tag", tag_in_script(tag)}}));
}

std::string SharedSchedule::tag_edition() {
    return script_.run("tag_edition").text;
}

void SharedSchedule::set_tag_edition(const std::string& edition) {
    script_.run("set_tag_edition", {{"edition", edition}});
}

std::string SharedSchedule::newest_id() {
    return script_.run("newest_id").text;
}

std::optional<TimePoint> SharedSchedule::next_due() {
    const TimePoint due = time_in(script_.run("next_due"));
    return due == TimePoint() ? std::nullopt : std::optional(due);
}

Totals SharedSchedule::totals() {
    Totals totals;
    const RedisReply reply = script_.run("totals");
    require_whole();
    for (std::size_t state = 0; state < reply.items.size(); ++state)
        if (const auto& row = reply.items[state].items; number_in(row.at(0)) > 0)
            totals[static_cast<MailState>(state)] = {number_in(row.at(0)), number_in(row.at(1)), row.at(2).text,
                                                     time_in(row.at(3))};
    return totals;
}

bool SharedSchedule::is_whole() {
    epoch_ = script_.run("epoch", {{"epoch", random_token(20)}}).text;
    return script_.whole();
}

std::vector<SharedSchedule::Presence> SharedSchedule::look_up(const std::vector<std::string>& ids, bool sweeping) {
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

SharedUsage SharedSchedule::usage(const SpoolLimits& limits) {
    SharedUsage held{sum_of(totals()).size};
    for (const RedisReply& share :
         script_.run("full_shares", {{"messages", limits.max_held}, {"size", limits.max_size_of_key()}}).items)
        held.full_shares[number_in(share.items.at(0))] = {number_in(share.items.at(1)), number_in(share.items.at(2))};
    return held;
}

}  // namespace mailweir
