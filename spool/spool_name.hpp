// A spool file is named "ID-SIZE-SHARE-SHARE...", with the hash of each share of the queue that it counts towards (see
// shares.hpp). So the queue's size limits can be enforced from directory listings alone, whether or not the sidecar
// runs. SIZE is that of the whole file. In a name from mailweir 0.2 or earlier, it is that of the content alone.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spool/envelope.hpp"
#include "spool/shares.hpp"

namespace mailweir {

struct SpoolName {
    std::string id;
    Bytes size = 0;
    std::vector<ShareId> shares;

    static std::optional<SpoolName> parse(std::string_view text);
    // Returns "" if the text is not a spool file's name.
    static std::string id_in(std::string_view text) { return parse(text).value_or(SpoolName()).id; }
    // What the file counts for in the queue's totals, and 0 if the text is not a spool file's name.
    static Bytes size_in(std::string_view text) { return parse(text).value_or(SpoolName()).size; }
    [[nodiscard]] std::string text() const;
};

// Returns a new message ID: sixteen digits and capitals that sort by time, of which the last five are random.
std::string message_id_at(TimePoint time);
// Returns the time in an ID, or nothing if the text is none.
std::optional<TimePoint> time_in_message_id(std::string_view id);

}  // namespace mailweir
