// The jobs of the workload program. Each is given its settings, and returns its figures.
#pragma once

#include <string>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace mailweir::bench {

using Json = nlohmann::json;

// Plays the MTA to a milter or a policy server.
Json send_load(const Json& settings);
// Times decide() under a config file's rules.
Json time_decisions(const Json& settings);
// Finds how much memory a counter takes.
Json weigh_keys(const Json& settings);
// Puts paced mail into a spool.
Json write_backlog(const Json& settings);
// Puts events into a file of the history.
Json write_history(const Json& settings);

inline std::string sender_number(std::size_t number) {
    return fmt::format("user{}@example.org", number);
}

// Whole lines, so up to 63 bytes fewer.
inline std::string lines_of_text(std::size_t size) {
    const std::string line = std::string(62, 'x') + "\r\n";
    std::string text;
    while (text.size() + line.size() <= size) text += line;
    return text;
}

}  // namespace mailweir::bench
