// What the commands that show usage have in common.
#pragma once

#include <span>

#include "admin/admin.hpp"
#include "common/control/page_budget.hpp"
#include "limiter/decision/usage.hpp"

namespace mailweir {

// Adds what is known of the queue, and writes the keys as they must be typed.
void complete(Nodes& nodes, ControlPeer& milter, std::vector<Usage>& rows);
// Returns the keys in use that the patterns match, sorted. With a budget, it stops when their rows have spent that.
std::vector<std::string> keys_matching(ControlPeer& milter, const std::vector<std::string>& patterns,
                                       PageBudget* budget = nullptr);
// Passes the rows of the keys on, a few hundred keys at a time, until `on_page` returns false.
void visit_counters(ControlPeer& milter, std::span<const std::string> keys,
                    const std::function<bool(std::vector<Usage>)>& on_page);
// Whether the row shows that its key is spelled right.
bool is_of_known_key(const Usage& row);
// Takes out what the scope may not see. Returns whether that includes a key of its own that other logins have used.
bool keep_in_scope(std::vector<Usage>& rows, const Scope& scope, ControlPeer& milter);

}  // namespace mailweir
