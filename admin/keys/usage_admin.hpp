// The commands that tell where keys stand against their limits. They need the milter, and change nothing.
//
// A key is given as the operator typed it: any KeyPattern, which may be bare if that is not ambiguous. Keys in results
// are written as key_as_typed() has them.
#pragma once

#include "admin/admin.hpp"
#include "common/control/page_budget.hpp"
#include "limiter/service/key_requests.hpp"

namespace mailweir {

struct KeyRequest {
    std::string key;
};

struct TopRequest {
    std::string rule;       // Empty means all rules.
    std::size_t keys = 20;  // The most keys to return.
};

class UsageAdmin : Admin {
public:
    explicit UsageAdmin(Admin admin) : Admin(std::move(admin)) {}

    // Passes on what the key has used of each limit that can stop its mail, and returns warnings. For a pattern, it
    // passes on the counters that are in use, in the order of their keys: all, or with a budget those that are found
    // before it is spent. No page is empty.
    using UsagePageSink = std::function<void(std::vector<Usage> page)>;
    [[nodiscard]] std::vector<std::string> usage(const std::string& key, const UsagePageSink& on_page,
                                                 std::optional<PageBudget> budget = {}) const;
    // Returns the keys that are nearest their limits, the fullest first.
    [[nodiscard]] std::vector<Usage> top(const TopRequest& request) const;
    // Tells what would happen to this message now, and charges nothing. Its addresses may have angle brackets.
    [[nodiscard]] WithWarnings<Explanation> explain(Message message) const;
};

Parameters<KeyRequest> key_parameters();
// `most` bounds how many keys may be asked for.
Parameters<TopRequest> top_parameters(std::uint64_t most);
// The message that `explain` takes before its parameters are applied, and those.
inline Message usual_message() {
    return {.size = 1024};
}
Parameters<Message> message_parameters();

void describe(const Usage& usage, JsonFields& fields);
void describe(const Explanation& explanation, JsonFields& fields);

}  // namespace mailweir
