#include "notify/notice.hpp"

#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "common/base/text.hpp"

namespace mailweir {

namespace {

std::string indented(const std::vector<std::string>& lines) {
    std::string text;
    for (const std::string& line : lines) text += (text.empty() ? "    " : "\n    ") + printable(line);
    return text;
}

std::string listed_or_unknown(const std::vector<std::string>& items) {
    return items.empty() ? "not known" : printable(fmt::to_string(fmt::join(items, ", ")));
}

double usual_per_day(const StrangerCounts& counts) {
    return static_cast<double>(counts.known_before) /
           static_cast<double>(std::max<std::uint64_t>(counts.days_before, 1));
}

std::string strangers_in_words(const std::optional<StrangerCounts>& counts) {
    if (!counts) return "not known, since no rule asks who is";
    const std::string usual =
        counts->known_before == 0
            ? "no earlier mail is known"
            : fmt::format("usually {:.1f} a day, which made {} in {}", usual_per_day(*counts),
                          counted(counts->known_before, "correspondent"), counted(counts->days_before, "day"));
    return fmt::format("{} since {}, of whom {} got mail; {}", counts->let_out + counts->held, rfc3339(counts->since),
                       counts->let_out, usual);
}

std::string recipients_in_words(const std::vector<std::string>& recipients) {
    constexpr std::size_t most_named = 3;
    const auto named = std::span(recipients).first(std::min(recipients.size(), most_named));
    return printable(fmt::format(
        "{}{}", fmt::join(named, ", "),
        named.size() < recipients.size() ? fmt::format(" and {} more", recipients.size() - named.size()) : ""));
}

std::vector<KeyUser> users_of_key(const Notice& notice) {
    return notice.usage.empty() ? std::vector<KeyUser>() : notice.usage.front().used_by;
}

// It is a paragraph of its own, or nothing.
std::string users_in_words(const Notice& notice) {
    std::vector<std::string> lines;
    for (const KeyUser& user : users_of_key(notice)) lines.push_back(user.text());
    return lines.empty() ? "" : "\n\nMost of the mail was sent by:\n\n" + indented(lines);
}

std::string expected_in_words(const Notice& notice) {
    if (notice.expected) return "from about " + rfc5322(*notice.expected);
    return notice.action == "delayed" ? "when the postmaster releases it" : "not at all";
}

}  // namespace

Fields fields_of(const Notice& notice) {
    std::vector<std::string> usage;
    std::vector<std::string> doubled;
    for (const Usage& row : notice.usage) {
        usage.push_back(row.text() + (row.full ? "; there is room again at " + rfc3339(row.next_free) : ""));
        if (row.limit != unlimited)
            doubled.push_back(row.id.name() + '=' +
                              row.id.exact_amount(std::min(2 * row.limit, row.id.descriptor().highest)));
    }
    return {{"host", notice.host},
            {"time", rfc3339(notice.time)},
            {"rule", notice.counter.rule},
            {"key", printable(notice.counter.key)},
            {"key_argument", shell_word(printable(notice.counter.key))},
            {"action", notice.action},
            {"user", printable(notice.user)},
            {"sender", printable(notice.sender)},
            {"id", notice.id},
            {"reason", printable(notice.reason)},
            {"source", notice.source},
            {"usage", indented(usage)},
            {"used_by", users_in_words(notice)},
            {"double_limits", fmt::to_string(fmt::join(doubled, " "))},
            {"clients", printable(fmt::to_string(fmt::join(notice.clients, ", ")))},
            {"networks", listed_or_unknown(notice.networks)},
            {"countries", listed_or_unknown(notice.countries)},
            {"strangers", strangers_in_words(notice.strangers)},
            {"recipients", recipients_in_words(notice.recipients)},
            {"expected", expected_in_words(notice)},
            {"contact", notice.contact},
            {"main_client", shell_word(printable(notice.main_client))},
            {"mta_queue", notice.mta_queue},
            {"report", indented(notice.report)},
            {"subjects", indented(notice.subjects)}};
}

std::string json_of(const Notice& notice, std::string_view text) {
    using Object = nlohmann::ordered_json;
    Object usage = Object::array();
    const auto figure = [](const LimitId& id, std::uint64_t amount) {
        return id.is_in_fine_percent() ? Object(static_cast<double>(amount) / 100) : Object(amount);
    };
    for (const Usage& row : notice.usage)
        usage.push_back({{"metric", row.id.name()},
                         {"used", figure(row.id, row.used)},
                         {"limit", row.limit == unlimited ? Object() : figure(row.id, row.limit)},
                         {"next_free", rfc3339(row.next_free)}});
    Object used_by = Object::array();
    for (const KeyUser& user : users_of_key(notice))
        used_by.push_back({{"owner", user.owner}, {"script", user.script}, {"recipients", user.recipients}});
    Object strangers;
    if (const auto& counts = notice.strangers)
        strangers = {{"since", rfc3339(counts->since)},
                     {"let_out", counts->let_out},
                     {"held", counts->held},
                     {"known_before", counts->known_before},
                     {"usual_per_day", usual_per_day(*counts)}};
    const Object object{{"event", boost::describe::enum_to_string(notice.event, "")},
                        {"time", rfc3339(notice.time)},
                        {"host", notice.host},
                        {"rule", notice.counter.rule},
                        {"key", notice.counter.key},
                        {"action", notice.action},
                        {"user", notice.user},
                        {"sender", notice.sender},
                        {"id", notice.id},
                        {"reason", notice.reason},
                        {"source", notice.source},
                        {"usage", usage},
                        {"used_by", used_by},
                        {"clients", notice.clients},
                        {"networks", notice.networks},
                        {"countries", notice.countries},
                        {"subjects", notice.subjects},
                        {"strangers", strangers},
                        {"text", text}};
    return object.dump(-1, ' ', true, Object::error_handler_t::replace);
}

}  // namespace mailweir
