#include "notify/notice.hpp"

#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"
#include "limiter/model/figure.hpp"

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
    if (recipients.empty()) return "recipients that it had not named yet";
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

// It is some more lines of commands, or nothing.
std::string commands_for_held_mail(const Notice& notice) {
    if (notice.action != "delayed") return "";
    const std::string key = shell_word(printable(notice.counter.key));
    std::string text = fmt::format("\n    mailweir queue list --key {} --group-by client", key);
    if (is_of_sending_side(per_of(notice.counter.key)))
        text += "\n\nIf the mail that waits is genuine, this lets it all go:\n\n    mailweir approve " + key;
    return text;
}

std::string expected_in_words(const Notice& notice) {
    if (notice.expected) return "from about " + rfc5322(*notice.expected);
    return notice.action == "delayed" ? "when the postmaster releases it" : "not at all";
}

// A notice has fewer fields of a Usage than the API has.
struct LimitInNotice : Usage {
    explicit LimitInNotice(Usage usage = {}) : Usage(std::move(usage)) {}
};

void describe(const LimitInNotice& row, JsonFields& fields) {
    fields.add("metric", row.id.name());
    fields.add("used", figure_of(row.id, row.used));
    fields.add("limit", limit_figure(row.id, row.limit));
    fields.add("next_free", row.next_free);
}

void describe_strangers(const StrangerCounts& counts, JsonFields& fields) {
    fields.add("since", counts.since);
    fields.add("let_out", counts.let_out, "The strangers who have got mail since then");
    fields.add("held", counts.held, "The strangers whose mail is held");
    fields.add("known_before", counts.known_before, "The login's correspondents before that time");
    fields.add("usual_per_day", usual_per_day(counts), "How many of those it had gained in a day");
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
            {"if_held", commands_for_held_mail(notice)},
            {"subjects", notice.subjects.empty() ? "    (the subject is not known)" : indented(notice.subjects)}};
}

void describe(const NoticeBody& body, JsonFields& fields) {
    const Notice& notice = body.notice;
    fields.set_name("Notice");
    fields.add("event", notice.event);
    fields.add("time", notice.time);
    fields.add("host", notice.host);
    fields.add("rule", notice.counter.rule, "Like the other texts, it is empty if it does not apply to the event");
    fields.add("key", notice.counter.key);
    fields.add("action", notice.action, "For `limit`: refused, delayed or discarded");
    fields.add("user", notice.user, "The login of the message that caused the notice");
    fields.add("sender", notice.sender);
    fields.add("id", notice.id, "Of that message, if it is held");
    fields.add("reason", notice.reason);
    fields.add("source", notice.source, "For `source_failed`");
    fields.add("usage", std::vector<LimitInNotice>(notice.usage.begin(), notice.usage.end()));
    fields.add("used_by", users_of_key(notice), "Who has sent most under a shared key");
    fields.add("clients", notice.clients, "For `freeze`, up to five from the key's latest held mail");
    fields.add("networks", notice.networks, "Of those clients");
    fields.add("countries", notice.countries);
    fields.add("subjects", notice.subjects);
    fields.add("strangers", nested_or_null(notice.strangers, describe_strangers), "Null if no rule has `known`");
    fields.add("text", body.text, "The postmaster's mail. In the webhook, a sender's text in it cannot be markup.");
}

}  // namespace mailweir
