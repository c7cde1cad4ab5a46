// Outgoing is a message as the SMTP client is given it, and TransactionResult is what became of each recipient.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "common/smtp/content.hpp"
#include "common/smtp/options.hpp"
#include "common/smtp/reason.hpp"

namespace mailweir {

// The client that the relay is to see, if it offers XCLIENT. An empty member is unknown.
struct ClientIdentity {
    std::string address = "127.0.0.1";
    std::string name = "localhost";
    std::string port;
    std::string helo;
    std::string login;
    std::string ptr;  // the name in its PTR record, if that differs from `name`
};

struct Outgoing {
    struct Recipient {
        std::string mailbox;
        RecipientOptions options;
    };
    ClientIdentity client;
    std::string sender;
    MailOptions options;
    std::vector<Recipient> recipients;
    // Set when only some of a message's recipients go to a twin (see way_in.hpp): all of them, in their original order.
    std::vector<std::string> all_recipients;
    bool eight_bit = false;
    std::string text;                 // sent first
    std::shared_ptr<Content> stored;  // sent next, if any
};

// The status of recipients that were deferred because the relay takes no more in one transaction.
constexpr std::string_view too_many_recipients = "4.5.3";

struct TransactionResult {
    enum class Fate : std::uint8_t { delivered, deferred, refused };
    struct OfRecipient {
        Fate fate = Fate::deferred;
        Reason reason;
        auto operator<=>(const OfRecipient&) const = default;
    };
    enum class End : std::uint8_t {
        answered,      // the relay judged each recipient
        relay_failed,  // it failed in a way that other mail would probably meet too
        unanswered,    // the final dot was sent, so the deferred recipients may have the message all the same
        untried,       // a reused connection turned out to be closed, or the message was withdrawn
        damaged,       // the stored message is damaged
    };
    End end = End::answered;
    std::vector<OfRecipient> recipients;  // one for each of Outgoing's
    std::string trouble;                  // what went wrong, unless the end is `answered`
    std::string twin;                     // the twin that was offered the message, if any
};

}  // namespace mailweir
