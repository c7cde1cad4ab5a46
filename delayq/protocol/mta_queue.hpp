// A freeze also holds the key's mail in the MTA's own queue. That needs root, so the sidecar asks the MTA helper, which
// systemd starts for each connection to its socket. This is what the two say to each other, and how commands name such
// mail.
#pragma once

#include <map>

#include <fmt/format.h>

#include "delayq/protocol/requests.hpp"

namespace mailweir {

struct MtaQueueItem {
    TimePoint arrived;  // the epoch if the MTA never uses an ID twice
    bool is_held = false;
    std::vector<std::string> earlier_ids;  // that it had before a content filter or a requeue; only if it was traced
};
BOOST_DESCRIBE_STRUCT(MtaQueueItem, (), (arrived, is_held, earlier_ids))

using MtaQueue = std::map<std::string, MtaQueueItem>;  // by queue ID

// The only request that the helper takes. It holds only mail that is not held, and releases and deletes only mail that
// is. The reply is the queue as it is afterwards, so a request without IDs only lists it.
struct ChangeMtaQueue {
    static constexpr std::string_view name = "mta_queue";
    using Reply = MtaQueue;
    enum class Verb : std::uint8_t { hold, release, remove };
    BOOST_DESCRIBE_NESTED_ENUM(Verb, hold, release, remove)

    Verb verb = Verb::hold;
    std::vector<std::string> queue_ids;
    std::vector<std::string> ids_to_trace;  // the messages whose earlier IDs are wanted
};
BOOST_DESCRIBE_STRUCT(ChangeMtaQueue, (), (verb, queue_ids, ids_to_trace))

// Mail that is held in the MTA's queue has an ID with this prefix, which sorts after those of mailweir's own queue.
// The prefix is also the cursor at which a command's pages go on from the one queue to the other.
constexpr std::string_view mta_id_prefix = "MTA";

inline bool is_in_mta_queue(std::string_view id) {
    return id.starts_with(mta_id_prefix);
}

// A QueueCommand for such mail.
struct MtaQueueCommand {
    static constexpr std::string_view name = "mta_mail";
    using Reply = QueuePage;
    QueueCommand command;
};
BOOST_DESCRIBE_STRUCT(MtaQueueCommand, (), (command))

// Asks the milter whether the helper's socket exists.
struct AskHasMtaHelper {
    static constexpr std::string_view name = "has_mta_helper";
    using Reply = bool;
};
BOOST_DESCRIBE_STRUCT(AskHasMtaHelper, (), ())

constexpr std::string_view with_mta_helper =
    "mail that has passed into the MTA's own queue is put on hold there, and mailweir's commands include it";

// Says what to type instead. A sender that a shell could misread is left for the operator to fill in.
inline std::string without_mta_helper(std::string_view sender) {
    return fmt::format(
        "mail that has passed into the MTA's own queue is left to go out, because the MTA helper is not set up "
        "(systemctl enable --now mailweir-mta.socket). To hold a sender's mail there under Postfix, run: "
        R"(postqueue -j | grep -F '"sender": "{0}"' | cut -d'"' -f8 | postsuper -h - )"
        "(with -d for -h, it deletes); under Sendmail: sendmail -Qfrozen -qS{0}",
        is_word(sender, "@.+-_=") && sender.find('@') != std::string_view::npos ? sender : "SENDER");
}

}  // namespace mailweir
