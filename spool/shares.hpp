// Shares divides the queue among keys, so that no key's mail can fill it and have other people's mail refused. The
// milter and `replay` both use it. It does no I/O and takes no lock.
//
// A message's owner is its login, or without one its envelope sender. A key that names the owner has one share. Any
// other key, such as a recipient's domain, has a share for each owner, so a thief or a frozen account fills only its
// own. An envelope sender can be forged, so all mail without a login has at most ten shares of a key, and two of its
// size. The last tenth of the queue is kept for owners that have less than a tenth of it.
//
// Mail from the sendmail command is on this host's disk already, so to refuse it saves no room, and Postfix would offer
// all of it again at each new submission. No share stops that mail until the queue is half full.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "limiter/decision/verdict.hpp"

namespace mailweir {

struct SpoolLimits {
    Bytes max_size = Bytes{10} << 30U;
    std::uint64_t max_held = 10000;
    Bytes min_free = Bytes{100} << 20U;
    AddressOptions addresses;  // by which owners are told apart

    [[nodiscard]] Bytes max_size_of_key() const { return max_size / 10; }
};

class QueueFull : public std::runtime_error {
public:
    explicit QueueFull(const std::string& what) : std::runtime_error(what) {}
    QueueFull(const std::string& what, std::string whose)
        : std::runtime_error(what), key(std::move(whose)), is_of_share(true) {}

    std::string key = "global";  // the key whose share of the queue is full, if that is why
    bool is_of_share = false;
};

// A hash. It is part of a spool file's name.
using ShareId = std::uint64_t;

struct Share {
    std::uint64_t messages = 0;
    Bytes size = 0;
};
BOOST_DESCRIBE_STRUCT(Share, (), (messages, size))

// With this request the sidecar tells the milter how much a shared queue holds, which counts towards the queue's size
// limits like the local spool.
struct SharedUsage {
    static constexpr std::string_view name = "held_elsewhere";
    using Reply = bool;
    Bytes size = 0;
    std::map<ShareId, Share> full_shares;  // those that have reached max_held or a tenth of max_size
};
BOOST_DESCRIBE_STRUCT(SharedUsage, (), (size, full_shares))

// Returns the shares that a held message counts towards: the first twelve, which is all that a file's name has room
// for.
std::vector<ShareId> shares_of(const Message& message, const std::vector<HeldRecipients>& held,
                               const AddressOptions& options);

class Shares {
public:
    void add(Bytes size, const std::vector<ShareId>& shares);
    void remove(Bytes size, const std::vector<ShareId>& shares);
    // Whether mail that has just been added has taken one of its shares to max_held, or to about its size.
    [[nodiscard]] bool has_filled_any(Bytes size, const std::vector<ShareId>& shares, const SpoolLimits& limits) const;
    [[nodiscard]] Bytes total() const { return total_; }
    [[nodiscard]] SharedUsage usage(const SpoolLimits& limits) const;

    // Returns why there is no room for the message, if there is none. The size is that of its spool file.
    [[nodiscard]] std::optional<QueueFull> objection_to(const Message& message, const std::vector<HeldRecipients>& held,
                                                        Bytes size, const SpoolLimits& limits,
                                                        const SharedUsage& shared) const;

private:
    [[nodiscard]] std::optional<QueueFull> objection_for_key(const std::string& key, const Message& message,
                                                             const std::string& owner, Bytes size,
                                                             const SpoolLimits& limits,
                                                             const SharedUsage& shared) const;
    [[nodiscard]] Share used_of(ShareId id, const SharedUsage& shared) const;

    Bytes total_ = 0;
    std::unordered_map<ShareId, Share> shares_;
};

}  // namespace mailweir
