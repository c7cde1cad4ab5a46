#include "cli/text/record_text.hpp"

#include <boost/describe/enum_to_string.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

std::string access_in_words(const Credential& credential) {
    const Scope& scope = credential.scope;
    return fmt::format("{} for {}", role_name(credential.role),
                       scope.is_whole_site() ? "all domains" : fmt::to_string(fmt::join(scope.domains, ", ")));
}

}  // namespace

void print_history(const std::vector<HistoryEvent>& events) {
    constexpr std::size_t most_shown = 3;
    if (events.empty()) fmt::print("Nothing is recorded. Mail that passes at once is only in the MTA's log.\n");
    const auto detail = [](std::string_view lead, std::string_view text) {
        if (!text.empty()) fmt::print("    {}{}\n", lead, printable(text));
    };
    for (const HistoryEvent& event : events) {
        const auto shown = std::span(event.recipients).first(std::min(event.recipients.size(), most_shown));
        fmt::print("{}  {:<9}  {:<16}  <{}>{}\n", rfc3339(event.time), boost::describe::enum_to_string(event.kind, ""),
                   event.id.empty() ? "-" : event.id, printable(event.sender),
                   event.queue_id.empty() ? "" : ", queue ID " + printable(event.queue_id));
        if (!shown.empty())
            detail("to ", fmt::format("<{}>{}", fmt::join(shown, "> <"),
                                      shown.size() < event.recipients.size()
                                          ? fmt::format(" and {} more", event.recipients.size() - shown.size())
                                          : ""));
        if (!event.subject.empty()) fmt::print("    about {}\n", in_quotes(event.subject));
        detail("by rule ", event.rule + (event.key.empty() ? "" : " for " + event.key));
        detail("which would ", event.would);
        detail("by ", event.by);
        detail("because ", event.reason);
        detail("reply: ", event.reply);
    }
}

void print_audit(const std::vector<AuditEntry>& entries) {
    if (entries.empty()) fmt::print("Nothing is recorded.\n");
    for (const auto& [time, actor, action, target, result] : entries)
        fmt::print("{}\n", printable(fmt::format("{}  {} ({}{}{})  {}{}{}: {}", rfc3339(time), actor.name, actor.via,
                                                 actor.address.empty() ? "" : ", ", actor.address, action,
                                                 target.empty() ? "" : " ", target, result)));
}

void print_credentials(const std::vector<Credential>& credentials) {
    if (credentials.empty()) fmt::print("There is none.\n");
    for (const Credential& credential : credentials)
        fmt::print("{} is {}, since {}\n", credential.name, access_in_words(credential), rfc3339(credential.created));
}

// Only the secret goes to standard output, for a script to take.
void print_new_credential(const NewCredential& made) {
    const bool is_token = made.credential.kind == Credential::Kind::token;
    fmt::print(
        stderr, "{} is {}.{}\n", made.credential.name, access_in_words(made.credential),
        made.secret.empty() ? "" : fmt::format(" Its {} is shown only this once:", is_token ? "token" : "password"));
    if (!made.secret.empty()) fmt::print("{}\n", made.secret);
}

}  // namespace mailweir
