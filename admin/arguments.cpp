#include "admin/arguments.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/describe/enum_from_string.hpp>
#include <boost/describe/enum_to_string.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"
#include "common/net/network.hpp"

namespace mailweir {
namespace {

constexpr std::array<std::pair<std::string_view, std::optional<std::string> Selection::*>, 8> text_selectors{
    {{"key", &Selection::key},
     {"rule", &Selection::rule},
     {"sender", &Selection::sender},
     {"recipient", &Selection::recipient},
     {"user", &Selection::user},
     {"client", &Selection::client},
     {"subject", &Selection::subject},
     {"queue_id", &Selection::queue_id}}};

}  // namespace

std::span<const Argument> selector_arguments() {
    static constexpr std::array<Argument, 12> all{
        {{"key", "KEY", "Mail held for this key, such as user:alice@example.org"},
         {"sender", "ADDRESS", "Mail from this address, @domain or glob; <> for bounces"},
         {"recipient", "ADDRESS", "The copies for this address, @domain or glob"},
         {"user", "LOGIN", "Mail of this login, @domain or glob"},
         {"client", "IP", "Mail from this address or network"},
         {"subject", "GLOB", "Mail whose whole subject matches, in any letter case, such as '*invoice*'"},
         {"queue_id", "ID", "Mail that has this ID in the MTA's log"},
         {"group", "GROUP", "Mail of a group that --group-by shows; may be repeated", true},
         {"rule", "NAME", "Mail held by this rule"},
         {"state", "STATE", "Mail in this state, such as manual"},
         {"older_than", "DURATION", "Mail that arrived longer ago than this, such as 2h"},
         {"newer_than", "DURATION", "Mail that arrived within this time"}}};
    return all;
}

void set_selector(Selection& selection, std::string_view name, const std::string& text) {
    const auto* as_text = std::ranges::find(text_selectors, name, [](const auto& one) { return one.first; });
    if (as_text != text_selectors.end()) {
        selection.*as_text->second = text;
    } else if (name == "id") {
        selection.ids.push_back(boost::to_upper_copy(text, std::locale::classic()));
    } else if (name == "group") {
        selection.groups.push_back(lower_case(text));
    } else if (name == "older_than") {
        selection.older_than = parse_duration(text);
    } else if (name == "newer_than") {
        selection.newer_than = parse_duration(text);
    } else if (name == "known") {
        selection.known = parse_flag(text);
    } else if (name == "stranded") {
        if (!parse_flag(text)) throw BadValue("stranded can only be true");
        selection.stranded = true;
    } else if (name == "state") {
        if (!boost::describe::enum_from_string(lower_case(text).c_str(), selection.state.emplace()))
            throw BadValue(in_quotes(text) + " is not paced, delayed, retrying, manual, frozen or failed");
    } else {
        throw BadValue("there is no selector " + in_quotes(name));
    }
}

std::string selection_in_words(const Selection& selection) {
    std::string words;
    const auto add = [&](std::string_view name, std::string_view value) {
        words += fmt::format("{}{}={}", words.empty() ? "" : " ", name, shell_word(value));
    };
    for (const auto& [name, member] : text_selectors)
        if (selection.*member) add(name, *(selection.*member));
    if (selection.state) add("state", boost::describe::enum_to_string(*selection.state, ""));
    if (selection.stranded) add("stranded", "true");
    if (selection.known) add("known", *selection.known ? "true" : "false");
    if (selection.older_than) add("older_than", format_duration(*selection.older_than));
    if (selection.newer_than) add("newer_than", format_duration(*selection.newer_than));
    for (const std::string& group : selection.groups) add("group", group);
    for (const std::string& id : selection.ids) add("id", id);
    return words.empty() ? "all" : words;
}

std::span<const Argument> message_arguments() {
    static constexpr std::array<Argument, 4> all{{{"size", "SIZE", "By default 1k"},
                                                  {"client", "IP", "The client's address"},
                                                  {"listener", "PORT", "The MTA's port, or its name"},
                                                  {"header", "'NAME: VALUE'", "A header; may be repeated", true}}};
    return all;
}

void set_in_message(Message& message, std::string_view name, const std::string& text) {
    const auto colon = text.find(':');
    if (name == "client" && !Network::parse(text)) throw BadValue(in_quotes(text) + " is not an IP address");
    if (name == "header" && colon == std::string::npos) throw BadValue(in_quotes(text) + " has no colon");

    if (name == "size") message.size = parse_size(text);
    if (name == "client") message.client = text;
    if (name == "listener") message.listener_name = message.listener_port = text;
    if (name == "header") message.headers.emplace(lower_case(trim(text.substr(0, colon))), text.substr(colon + 1));
}

bool parse_flag(std::string_view text) {
    if (text != "true" && text != "false") throw BadValue(in_quotes(text) + " is not true or false");
    return text == "true";
}

LimitSet parse_limits(const std::vector<std::string>& settings) {
    if (settings.size() == 1 && equal_ignoring_case(settings.front(), "unlimited")) return LimitSet(no_limits);
    LimitSet limits;
    for (const std::string& setting : settings) {
        const std::vector<std::string_view> sides = split(setting, '=');
        const auto id = sides.size() == 2 ? LimitId::parse(sides[0]) : std::nullopt;
        if (!id)
            throw BadValue(fmt::format("{} is not NAME=LIMIT, such as count=500 or distinct.network=5, with one of {}",
                                       in_quotes(setting), fmt::join(limit_kind_names(), ", ")));
        limits.set(*id, id->parse_amount(sides[1]));
    }
    return limits;
}

Duration parse_lasting(std::string_view text) {
    const Duration lasting = parse_duration(text);
    if (lasting < std::chrono::seconds(1)) throw BadValue("it must be at least 1s");
    return lasting;
}

}  // namespace mailweir
