#include "nodes/roster.hpp"

#include "common/storage/checksum.hpp"
#include "common/storage/record.hpp"

namespace mailweir {
namespace {

constexpr std::string_view roster_heading = "mailweir nodes 1\n";

}  // namespace

std::optional<Roster> Roster::load(const StateDir& state) {
    std::error_code unreadable;  // the command's other calls say why
    if (!std::filesystem::exists(state.nodes(), unreadable)) return std::nullopt;
    const auto packed = checked_content(roster_heading, read_file(state.nodes()));
    if (!packed)
        throw Failure(EX_DATAERR, state.nodes().native() + " is damaged: restart the milter, which makes it anew");
    return unpack<Roster>(*packed);
}

void Roster::save(const StateDir& state) const {
    replace_file(state.nodes(), with_checksum(roster_heading, pack(*this)));
}

bool Roster::enter(const std::string& id, RosterEntry entry) {
    RosterEntry& current = by_id[id];
    entry.changed = current.changed;
    if (pack(entry) == pack(current)) return false;
    entry.changed = std::max(system_now(), current.changed + Duration(1));
    current = std::move(entry);
    return true;
}

bool Roster::merge(const std::string& id, const RosterEntry& other) {
    RosterEntry& current = by_id[id];
    if (other.changed <= current.changed) return false;
    current = other;
    return true;
}

std::vector<Node> Roster::nodes() const {
    constexpr std::size_t id_in_name = 4;
    std::map<std::string, unsigned> namesakes;
    for (const auto& [id, entry] : by_id) namesakes[entry.name] += entry.is_forgotten ? 0 : 1;
    std::vector<Node> all;
    for (const auto& [id, entry] : by_id)
        if (!entry.is_forgotten)
            all.push_back({id, namesakes[entry.name] > 1 ? entry.name + '/' + id.substr(0, id_in_name) : entry.name,
                           id == own_id, entry.shares_queue});
    std::ranges::sort(all, {}, &Node::name);
    return all;
}

}  // namespace mailweir
