// A spool file's name: "ID-SIZE-KEY-KEY...", with a hash for each key that it is held for. So the queue's size limits
// can be kept from directory listings alone, whether or not the sidecar runs.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "delayq/spool/envelope.hpp"

namespace mailweir {

struct SpoolName {
    std::string id;
    Bytes size = 0;
    std::vector<std::uint64_t> keys;  // the first twelve, which is all that a name has room for

    static SpoolName of(const Envelope& envelope);
    static std::optional<SpoolName> parse(std::string_view text);
    // Empty if the text is no such name.
    static std::string id_in(std::string_view text) { return parse(text).value_or(SpoolName()).id; }
    [[nodiscard]] std::string text() const;
};

// Sixteen digits and capitals that sort by time.
std::string message_id_at(TimePoint time);

}  // namespace mailweir
