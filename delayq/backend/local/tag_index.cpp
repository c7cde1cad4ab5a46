#include "delayq/backend/local/tag_index.hpp"

#include "common/base/hash.hpp"
#include "common/storage/record.hpp"

namespace mailweir {
namespace {

std::int64_t as_column(std::uint64_t hash) {
    return static_cast<std::int64_t>(hash);
}

std::int64_t set_of(const std::vector<Tag>& tags) {
    return as_column(hash64(pack(tags)));
}

}  // namespace

// A set of tags goes by its hash.
const char* const TagIndex::schema = R"(
    CREATE TABLE tag (tag INTEGER, tag_set INTEGER, PRIMARY KEY (tag, tag_set)) WITHOUT ROWID;
    CREATE TABLE tagged (tag_set INTEGER, message BLOB, PRIMARY KEY (tag_set, message)) WITHOUT ROWID;)";

void TagIndex::change(const std::string& id, const std::vector<Tag>& old_tags, const std::vector<Tag>& new_tags) {
    if (old_tags == new_tags) return;
    if (!old_tags.empty()) {
        const std::int64_t set = set_of(old_tags);
        database_.run("DELETE FROM tagged WHERE tag_set = ? AND message = ?", set, id);
        if (!has_members(set))
            for (const Tag tag : old_tags)
                database_.run("DELETE FROM tag WHERE tag = ? AND tag_set = ?", as_column(tag), set);
    }
    if (!new_tags.empty()) {
        const std::int64_t set = set_of(new_tags);
        if (!has_members(set))
            for (const Tag tag : new_tags)
                database_.run("INSERT OR IGNORE INTO tag VALUES (?, ?)", as_column(tag), set);
        database_.run("INSERT OR IGNORE INTO tagged VALUES (?, ?)", set, id);
    }
}

std::optional<std::vector<std::string>> TagIndex::after(const std::string& id, const std::vector<Tag>& tags,
                                                        std::size_t wanted) {
    std::set<std::string> ids;
    for (const Tag tag : tags) {
        if (id.empty()) in_many_sets_.erase(tag);
        if (id.empty() && is_in_many_sets(tag)) in_many_sets_.insert(tag);
        if (in_many_sets_.contains(tag)) return std::nullopt;
        // SQLite leaves each set as soon as its next ID cannot be among the first.
        Rows row = database_.query(R"(
            SELECT message FROM tagged WHERE tag_set IN (SELECT tag_set FROM tag WHERE tag = ?) AND message > ?
            ORDER BY message LIMIT ?)",
                                   as_column(tag), id, static_cast<std::int64_t>(wanted));
        while (row.next()) ids.insert(row.text(0));
    }
    std::vector<std::string> first(ids.begin(), ids.end());
    first.resize(std::min(first.size(), wanted));
    return first;
}

std::uint64_t TagIndex::count_with(Tag tag) {
    Rows row =
        database_.query("SELECT count(*) FROM tag CROSS JOIN tagged USING (tag_set) WHERE tag = ?", as_column(tag));
    return row.next() ? static_cast<std::uint64_t>(row.number(0)) : 0;
}

bool TagIndex::has_members(std::int64_t set) {
    return database_.query("SELECT 1 FROM tagged WHERE tag_set = ? LIMIT 1", set).next();
}

// Each batch looks into every set that has the tag.
bool TagIndex::is_in_many_sets(Tag tag) {
    return database_.query("SELECT 1 FROM tag WHERE tag = ? LIMIT 1 OFFSET 20000", as_column(tag)).next();
}

}  // namespace mailweir
