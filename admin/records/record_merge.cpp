#include "admin/records/record_merge.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

// One file of one node.
struct RecordSource {
    std::string name;  // in the cursor
    std::string node;
    RecordFile file = RecordFile::history;
    FoundRecords found;
    std::size_t taken = 0;

    [[nodiscard]] bool has_record() const { return taken < found.records.size(); }
    [[nodiscard]] std::int64_t next() const { return has_record() ? found.records[taken].number + 1 : found.next; }
    [[nodiscard]] TimePoint time() const { return has_record() ? found.records[taken].time : found.next_time; }
};

// "NAME-NUMBER_NAME-NUMBER"
std::map<std::string, std::int64_t> places_in(const std::string& cursor) {
    std::map<std::string, std::int64_t> places;
    for (const std::string_view place : cursor.empty() ? std::vector<std::string_view>() : split(cursor, '_')) {
        const std::size_t hyphen = place.find('-');
        const auto number = hyphen == std::string_view::npos ? std::nullopt : parse_number(place.substr(hyphen + 1));
        if (!number || *number == 0 || *number > INT64_MAX)
            throw Failure(EX_USAGE, "before is not the next of an earlier page");
        places[std::string(place.substr(0, hyphen))] = static_cast<std::int64_t>(*number);
    }
    return places;
}

// It stops where a file that has not been searched to its end could have a newer record than the others.
void take_newest(std::vector<RecordSource>& sources, std::size_t most, RecordPage<std::string>& page) {
    for (;;) {
        std::erase_if(sources, [](const RecordSource& source) { return source.next() == 0; });
        if (sources.empty()) return;
        RecordSource& newest = *std::ranges::max_element(sources, {}, &RecordSource::time);
        page.searched_until = newest.time();
        if (!newest.has_record() || page.records.size() == most) return;
        page.records.push_back({std::move(newest.found.records[newest.taken++].record), newest.node});
    }
}

}  // namespace

RecordPage<std::string> find_on_all_nodes(const StateDir& state, Nodes& nodes, const std::vector<RecordFile>& files,
                                          const RecordQuery& query, const RecordSlice& slice) {
    const std::map<std::string, std::int64_t> places = places_in(slice.before);
    auto answers = Nodes::on_each(nodes.all(), [&](const Node& node) {
        std::vector<std::future<RecordSource>> searches;
        for (const RecordFile file : files) {
            const std::string name = fmt::format("{}{}", node.id, static_cast<int>(file));
            if (!places.empty() && !places.contains(name)) continue;
            const FindRecords request{file, query, {places.empty() ? 0 : places.at(name), slice.most}};
            searches.push_back(std::async(std::launch::async, [&, name, request] {
                return RecordSource{
                    name, node.name, request.file,
                    node.is_self ? find_records(state, request) : nodes.call(node, NodePart::milter, request)};
            }));
        }
        std::vector<RecordSource> sources(searches.size());
        std::ranges::transform(searches, sources.begin(), [](auto& search) { return search.get(); });
        return sources;
    });

    RecordPage<std::string> page;
    answers.add_warnings("its records are left out", page.warnings);
    std::vector<RecordSource> sources;
    for (auto& [node, of_node] : answers.replies) std::ranges::move(of_node, std::back_inserter(sources));
    for (const RecordSource& source : sources)
        if (const auto until = source.found.dropped_until)
            page.dropped_until[source.file] = std::max(page.dropped_until[source.file], *until);
    take_newest(sources, slice.most, page);
    for (const RecordSource& source : sources)
        page.next += fmt::format("{}{}-{}", page.next.empty() ? "" : "_", source.name, source.next());
    return page;
}

}  // namespace mailweir
