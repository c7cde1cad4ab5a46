// These functions keep the list of what this process is losing or cannot save. `status` is degraded while the list has
// any entry. Like the log, it belongs to the whole process, so that any code that drops data can say so where it does.
//
// `what` names the entry, in words for an operator, such as "the counters are not saved". Any thread may call these.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mailweir {

// Lists a loss until end_loss() is called. Returns whether it was not listed yet.
bool begin_loss(std::string_view what, std::string_view reason);
// Returns whether it was listed.
bool end_loss(std::string_view what);

// Lists a loss that is over at once, such as a dropped notice. It stays for ten minutes, so that a monitor sees it.
void note_loss(std::string_view what, std::string_view reason);

// Returns each entry as "WHAT: REASON".
std::vector<std::string> current_losses();

}  // namespace mailweir
