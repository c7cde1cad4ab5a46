#include "cli/text/record_text.hpp"

#include <boost/describe/enum_to_string.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

std::string access_in_words(const Credential& credential) {
    const Scope& scope = credential.scope;
    return fmt::format("{} for {}{}", role_name(credential.role),
                       scope.is_whole_site() ? "all domains" : fmt::to_string(fmt::join(scope.domains, ", ")),
                       credential.totp_secret.empty() ? "" : ", with a second factor");
}

}  // namespace

void print_history(const std::vector<OfNode<HistoryEvent>>& events) {
    constexpr std::size_t most_shown = 3;
    if (events.empty())
        fmt::print("Nothing is recorded. Mail that passes at once is here only with [history] passed, for logins.\n");
    const auto detail = [](std::string_view lead, std::string_view text) {
        if (!text.empty()) fmt::print("    {}{}\n", lead, printable(text));
    };
    for (const auto& [event, node] : events) {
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
        detail("at ", event.relay);
        detail("because ", event.reason);
        detail("reply: ", event.reply);
    }
}

void print_fates(const std::vector<RecipientFate>& fates) {
    if (fates.empty()) fmt::print("Nothing is recorded.\n");
    const HistoryEvent* last = nullptr;
    for (const auto& [kind, event, text] : fates) {
        if (last == nullptr || event.queue_id.empty() || last->queue_id != event.queue_id)
            fmt::print("{}  from <{}>{}{}\n", event.id.empty() ? "-" : event.id, printable(event.sender),
                       event.queue_id.empty() ? "" : ", queue ID " + printable(event.queue_id),
                       event.subject.empty() ? "" : ", about " + in_quotes(event.subject));
        last = &event;
        fmt::print("    {}{}\n", event.recipients.empty() ? "" : "to <" + printable(event.recipients.front()) + ">: ",
                   printable(text));
    }
}

void print_audit(const std::vector<OfNode<AuditEntry>>& entries) {
    if (entries.empty()) fmt::print("Nothing is recorded.\n");
    for (const auto& [entry, node] : entries) {
        const Actor& actor = entry.actor;
        fmt::print("{}\n", printable(fmt::format("{}  {} ({}{}{}{}{})  {}{}{}: {}{}", rfc3339(entry.time), actor.name,
                                                 actor.via, actor.address.empty() ? "" : ", ", actor.address,
                                                 node.empty() ? "" : ", on ", node, entry.action,
                                                 entry.target.empty() ? "" : " ", entry.target, entry.result,
                                                 entry.messages == 0 ? "" : " [--audit-id " + entry.id + ']')));
    }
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
