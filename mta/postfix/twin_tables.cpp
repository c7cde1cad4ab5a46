#include "mta/postfix/twin_tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "mta/postfix/postfix_site.hpp"
#include "spool/attempt_file.hpp"
#include "spool/way_in.hpp"

namespace mailweir {
namespace {

constexpr std::string_view routing_actions = "FILTER|HOLD|REDIRECT|BCC|DISCARD";

// No user has this uid.
constexpr std::string_view unknown_uid = ", from userid 4294967295";

std::string regexp_table(const std::vector<std::string>& rules) {
    return escape_dollars(fmt::format("regexp:{{ {{{}}} }}", fmt::join(rules, "}, {")));
}

std::string rule_to_pass(std::string_view actions) {
    return fmt::format("/^(({})([[:space:]].*)?)$/ $1", actions);
}

// The result of an access table may be a list of restrictions. Of that, up to three permits and classes are kept; the
// twin has its own version of each class. Whatever is not known to be harmless becomes DUNNO.
std::string routing_table(const std::set<std::string>& classes) {
    std::string word = "(permit|permit_mynetworks|permit_sasl_authenticated|permit_auth_destination";
    for (const std::string& name : classes) word += '|' + name;
    word += ')';
    const std::string first = "/(^|[[:space:],])" + word;
    const std::string next = "[[:space:],](.*[[:space:],])?" + word;
    const std::string end = "([[:space:],]|$)/ ";
    return regexp_table({
        rule_to_pass(fmt::format("{}|OK|RELAY", routing_actions)),
        "/^[0-9]+$/ OK",
        // The text after one of these is no list.
        "/^([45][0-9][0-9]|REJECT|DEFER[_A-Z]*|DUNNO|PREPEND|REPLACE|IGNORE|STRIP|PASS|INFO|WARN)[[:space:]]/ DUNNO",
        first + next + next + end + "$2,$4,$6",
        first + next + end + "$2,$4",
        first + end + "$2",
        "/^/ DUNNO",
    });
}

std::string each_in_pipemap(std::string_view before, std::string_view tables, std::string_view after,
                            MessagePart part) {
    std::vector<std::string> wrapped;
    for (const std::string_view table : items_of(tables))
        wrapped.push_back(fmt::format("pipemap:{{{}{},{}{}}}", before, escape_dollars(table), after,
                                      part == MessagePart::later ? ",$mailweir_no_bcc" : ""));
    return fmt::to_string(fmt::join(wrapped, ","));
}

}  // namespace

std::map<std::string, std::string> twin_table_parameters(const std::set<std::string>& classes) {
    const std::string held = fmt::format(R"( \({}\)$)", held_comment);
    return {
        {"mailweir_routing", routing_table(classes)},
        // It finds nothing for other results, so that the next table is asked.
        {"mailweir_routing_or_next", regexp_table({rule_to_pass(routing_actions)})},
        {"mailweir_no_bcc", regexp_table({"/^BCC[[:space:]]/ DUNNO", "/^(.*)$/ $1"})},
        // The twin's own Received would show the client in words that the site's rules do not expect.
        {"mailweir_own_headers",
         regexp_table({fmt::format(R"(if /^Received: .*\({}\)/)", twin_mail_name), fmt::format("!/{}/ IGNORE", held),
                       "endif", fmt::format("/^{}:/ DUNNO", attempt_header)})},
        // The header that mailweir has written for the first hop, as Postfix had it.
        {"mailweir_first_hop", regexp_table({fmt::format("/^(Received: .*){}/ $1", held)})},
        // That header is new, so it is edited too. But a header of another name that a PREPEND or REPLACE has made of
        // it was shown to the milter, and is in the message already.
        {"mailweir_first_hop_actions",
         regexp_table({rule_to_pass(fmt::format("{}|IGNORE|STRIP", routing_actions)),
                       "/^(REPLACE[[:space:]]+Received:.*)$/ $1", "/^REPLACE[[:space:]]/ IGNORE", "/^/ DUNNO"})},
        // For the sendmail command, Postfix's header had a uid, which no milter is told. A site that hides the header
        // knows it by that, so its rules are also shown one with a made-up uid. That may edit the header, but no more.
        {"mailweir_local_hop", regexp_table({fmt::format("/^(Received: by [^)]*)(.*){}/ $1{}$2", held, unknown_uid)})},
        {"mailweir_local_hop_edits",
         regexp_table({rule_to_pass("IGNORE|STRIP"),
                       fmt::format("/^(REPLACE[[:space:]]+Received:.*){}(.*)$/ $1$2", unknown_uid),
                       "/^(REPLACE[[:space:]]+Received:.*)$/ $1", "/^REPLACE[[:space:]]/ IGNORE"})},
    };
}

std::string routing_only(std::string_view tables, MessagePart part) {
    return each_in_pipemap("", tables, "$mailweir_routing", part);
}

// Postfix acts on the first table that knows a header. milter_header_checks comes before header_checks because a site
// may well strip a header from its senders' mail, and act on the same header where a milter has added it.
std::string twin_header_checks(std::string_view header_checks, std::string_view milter_header_checks, bool is_pickup,
                               MessagePart part) {
    std::string list = "$mailweir_own_headers";
    for (const std::string& tables :
         {each_in_pipemap("$mailweir_local_hop,", is_pickup ? header_checks : "", "$mailweir_local_hop_edits", part),
          each_in_pipemap("$mailweir_first_hop,", header_checks, "$mailweir_first_hop_actions", part),
          each_in_pipemap("", milter_header_checks, "$mailweir_routing_or_next", part),
          routing_only(header_checks, part)})
        if (!tables.empty()) list += ',' + tables;
    return list;
}

std::string escape_dollars(std::string_view value) {
    std::string escaped;
    for (const char c : value) escaped.append(c == '$' ? 2 : 1, c);
    return escaped;
}

}  // namespace mailweir
