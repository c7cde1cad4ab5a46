// UsualRecipients finds the addresses that accompany others in most messages, as an MTA's archive copy does. It keeps a
// fixed number of counters, by the method of Misra and Gries, and so never counts an address too often.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace mailweir::maillog {

class UsualRecipients {
public:
    void note_message(const std::vector<std::string>& recipients);
    // In alphabetical order.
    [[nodiscard]] std::vector<std::string> addresses() const;

private:
    std::uint64_t messages_ = 0;
    std::unordered_map<std::string, std::uint64_t> counts_;
};

}  // namespace mailweir::maillog
