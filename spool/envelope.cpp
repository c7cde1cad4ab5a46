#include "spool/envelope.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace mailweir {

LogFields envelope_fields(const Message& message, const RecipientSet& recipients) {
    constexpr std::size_t max_named = 20;
    std::vector<std::string> named;
    for (std::size_t i = 0; i < recipients.size() && i <= max_named; ++i)
        named.push_back(i < max_named ? '<' + message.recipients.at(recipients[i]) + '>' : "...");
    LogFields fields{{"from", '<' + message.sender + '>'}, {"to", fmt::to_string(fmt::join(named, ","))}};
    if (recipients.size() > 1) fields.emplace_back("recipients", recipients.size());
    return fields;
}

}  // namespace mailweir
