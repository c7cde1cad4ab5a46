#include "config/rules/priority_reader.hpp"

#include <fmt/format.h>

#include "config/keys.hpp"
#include "config/rules/condition_reader.hpp"
#include "config/rules/rule_reader.hpp"

namespace mailweir {
namespace {

// The sidecar works out the priority of held mail from its envelope, without the milter's stores, sources and DNS.
void check_condition(const Value& value, const Condition& when, const Rules& rules) {
    if (when.phrases.empty()) value.fail("it is empty, so no mail would go before any other");
    if (when.known) value.fail("a priority cannot ask who is known");
    if (when.bounced) value.fail("a priority cannot ask who has bounced");
    if (when.provider) value.fail("a priority cannot ask for the provider: name the domains under recipient");
    if (!when.sources().empty()) value.fail(R"(a priority cannot read a source: use a list such as "file:codes.txt")");
    for (const KeyField& field : when.fields())
        if (const std::string why = rules.why_unknown(field); !why.empty())
            value.fail(fmt::format("it needs the client's {}, but {}", field.name(), why));
}

Priority read_priority(const Value& value, const Rules& rules, ListReader& lists) {
    const Table table = value.table(keys_of("priority"));
    const auto name = table["name"];
    const auto when = table["when"];
    const auto level = table["level"];
    if (!name) value.fail("it needs a name");
    Priority priority{.name = read_name(*name)};
    if (!when) value.fail(priority.name + R"( needs a when, such as { user = ["login@example.org"] })");
    if (!level) value.fail(priority.name + R"( needs a level: "high", "normal" or "low")");
    priority.when = read_condition(*when, rules.addresses, lists);
    check_condition(*when, priority.when, rules);
    priority.level = level->choice<Level>({{"high", Level::high}, {"normal", Level::normal}, {"low", Level::low}});
    if (const auto lifetime = table["lifetime"]) priority.lifetime = lifetime->duration(std::chrono::seconds(1));
    if (const auto zone = table["timezone"]) {
        priority.zone = zone->with_location([&] { return TimeZone(zone->text()); });
        if (!priority.when.hours) zone->fail("it is only for hours, and the priority has none");
    }
    return priority;
}

}  // namespace

std::vector<Priority> read_priorities(const Table& file, const Rules& rules, ListReader& lists) {
    std::vector<Priority> priorities;
    for (const Value& value : file.tables("priority")) {
        Priority priority = read_priority(value, rules, lists);
        if (std::ranges::count(priorities, priority.name, &Priority::name) > 0)
            value.fail("an earlier one is also named " + priority.name);
        priorities.push_back(std::move(priority));
    }
    return priorities;
}

}  // namespace mailweir
