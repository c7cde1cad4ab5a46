#include <sysexits.h>

#include <fmt/format.h>

#include "cli/key_commands.hpp"
#include "cli/text/key_text.hpp"
#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "common/control/call.hpp"
#include "delayq/protocol/requests.hpp"

namespace mailweir {

namespace {

std::uint64_t parse_limit(Metric metric, std::string_view text) {
    if (equal_ignoring_case(text, "unlimited")) return unlimited;
    const std::uint64_t limit = is_in_bytes(metric) ? parse_size(text) : parse_number(text).value_or(0);
    if (limit == 0 || (!is_in_bytes(metric) && limit > highest_count))
        throw BadValue(fmt::format(R"({} is not a limit: give a number from 1 to {}, or "unlimited")", in_quotes(text),
                                   highest_count));
    return limit;
}

}  // namespace

Amounts parse_limits(const std::vector<std::string>& settings) {
    Amounts limits;
    for (const std::string& setting : settings) {
        if (settings.size() == 1 && equal_ignoring_case(setting, "unlimited")) return no_limits;
        const std::vector<std::string_view> sides = split(setting, '=');
        const auto* metric = std::ranges::find(all_metrics, lower_case(sides[0]), name_of);
        if (sides.size() != 2 || metric == all_metrics.end())
            throw Failure(EX_USAGE,
                          in_quotes(setting) + " is not count=, recipients=, size= or total_size= and a limit");
        try {
            limits[*metric] = parse_limit(*metric, sides[1]);
        } catch (const BadValue& error) {
            throw Failure(EX_USAGE, error.what());
        }
    }
    return limits;
}

KeyCommands::KeyCommands(const StateDir& state, bool json)
    : milter_("milter", state.milter_control(), std::chrono::minutes(1)),
      sidecar_("delayq", state.delayq_control(), std::chrono::seconds(5)),
      json_(json) {}

void KeyCommands::usage(const std::string& key) {
    print_usage(call(milter_, AskUsage{key}), json_);
    warn_if_store_is_down("this is only what this node has admitted");
}

void KeyCommands::top(const std::string& rule, std::size_t keys) {
    std::vector<Usage> fullest;
    AskTop request{rule, keys};
    for (bool more = true; more; more = request.cursor != 0) {
        UsagePage page = call(milter_, request);
        std::ranges::move(page.fullest, std::back_inserter(fullest));
        keep_fullest(fullest, keys);
        request.cursor = page.next;
    }
    print_top(fullest, json_);
}

void KeyCommands::explain(const Message& message) {
    print_explanation(call(milter_, AskExplanation{message}), json_);
    warn_if_store_is_down("this is by the on_failure policy");
}

void KeyCommands::order(const Order& request) {
    const Ordered ordered = call(milter_, request);
    wait_for_queue();
    print_ordered(ordered, json_);
    warn_if_store_is_down("the other nodes follow when it is back");
}

void KeyCommands::list(Directive::Kind kind) {
    std::vector<Directive> directives = call(milter_, AskDirectives());
    std::erase_if(directives, [&](const Directive& directive) { return directive.kind != kind; });
    print_directives(kind, directives, json_);
}

void KeyCommands::warn_if_store_is_down(std::string_view effect) {
    if (const std::string trouble = call(milter_, AskStoreTrouble()); !trouble.empty())
        fmt::print(stderr, "mailweir: warning: the store is down ({}), so {}\n", printable(trouble), effect);
}

// Until it has heard of the change, which it would otherwise within a second.
void KeyCommands::wait_for_queue() {
    try {
        call(sidecar_, AskRescan());
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): it catches up when it runs again
    }
}

}  // namespace mailweir
