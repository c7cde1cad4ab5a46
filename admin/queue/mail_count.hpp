// A MailCount records which recipients of which messages an operator was shown, so that an action can be bound to just
// those. Repeating the selection would not do: a freeze, a new hold or a late intake makes other mail match it.
//
// It takes about 20 bytes for a message. Its blocks never change, so a copy is cheap and any thread may read one.
#pragma once

#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "delayq/protocol/requests.hpp"

namespace mailweir {

// A request was bound to a count that no longer tells what the request would touch. Nothing has been changed.
class CountOutdated : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

class MailCount {
public:
    using Recipients = std::map<std::string, RecipientSet>;  // by message ID

    // Adds the next page of the queue.
    void add(const QueuePage& page);
    // Ends a slice of the count at this cursor, or with "" at the end of the queue.
    void end_slice(const std::string& next);

    // Returns the counted recipients of a page's messages. One of which none was counted is left out.
    [[nodiscard]] Recipients recipients_of(const std::vector<Listing>& mail) const;
    // Whether the count has stopped before the end of the queue, and no later than at this ID.
    [[nodiscard]] bool stops_by(const std::string& id) const;
    // Whether the count has looked at the place in the queue that this ID has.
    [[nodiscard]] bool reaches(const std::string& id) const;

    // Together these two give the count as it was after an earlier slice.
    [[nodiscard]] std::size_t length() const { return blocks_.size(); }
    [[nodiscard]] MailCount first(std::size_t length) const;
    // The memory that it takes.
    [[nodiscard]] Bytes size() const { return blocks_.empty() ? 0 : blocks_.back()->size_so_far; }

private:
    struct Block {
        std::string last;  // the last ID that it covers
        std::string mail;  // packed: for each ID, where the runs of its recipients begin and end
        Bytes size_so_far = 0;
    };

    void append(std::string last, std::string mail);

    std::vector<std::shared_ptr<const Block>> blocks_;
};

}  // namespace mailweir
