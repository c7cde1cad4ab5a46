// A spool file is named "ID-SIZE-KEY-KEY...", with a hash of each key that it is held for. So the queue's size limits
// can be enforced from directory listings alone, whether or not the sidecar runs.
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
    // Returns "" if the text is not a spool file's name.
    static std::string id_in(std::string_view text) { return parse(text).value_or(SpoolName()).id; }
    [[nodiscard]] std::string text() const;
};

// Returns a new message ID: sixteen digits and capitals that sort by time, of which the last five are random.
std::string message_id_at(TimePoint time);

}  // namespace mailweir
