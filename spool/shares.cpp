#include "spool/shares.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/hash.hpp"
#include "limiter/model/key_pattern.hpp"

namespace mailweir {
namespace {

constexpr std::uint64_t shares_without_login = 10;

// The share that all of an owner's mail counts towards.
ShareId share_of_owner(const std::string& owner) {
    return hash64('\n' + owner);
}

struct KeyShares {
    ShareId own = 0;
    std::optional<ShareId> without_login;
};

KeyShares shares_of_key(const std::string& key, const Message& message, const std::string& owner) {
    const auto kind_of_owner = message.user.empty() ? KeyField::Kind::sender : KeyField::Kind::user;
    if (const Per per = per_of(key); std::ranges::count(per, kind_of_owner, &KeyField::kind) > 0) return {hash64(key)};
    const ShareId own = hash64(key + '\n' + owner);
    if (!message.user.empty()) return {own};
    // Local mail may grow past its shares, and must not use up that of other mail without a login.
    return {own, hash64(message.local ? key + "\n\nlocal" : key)};
}

}  // namespace

std::vector<ShareId> shares_of(const Message& message, const std::vector<HeldRecipients>& held,
                               const AddressOptions& options) {
    constexpr std::size_t max_shares = 12;
    const std::string owner = owner_of(message, options);
    std::vector<ShareId> shares{share_of_owner(owner)};
    const auto add = [&](ShareId id) {
        if (shares.size() < max_shares && std::ranges::count(shares, id) == 0) shares.push_back(id);
    };
    for (const HeldRecipients& group : held) {
        for (const Hold& hold : group.holds) {
            if (hold.key.empty() || shares.size() == max_shares) continue;
            const KeyShares of_key = shares_of_key(hold.key, message, owner);
            add(of_key.own);
            if (of_key.without_login) add(*of_key.without_login);
        }
    }
    return shares;
}

void Shares::add(Bytes size, const std::vector<ShareId>& shares) {
    total_ += size;
    for (const ShareId id : shares) {
        ++shares_[id].messages;
        shares_[id].size += size;
    }
}

void Shares::remove(Bytes size, const std::vector<ShareId>& shares) {
    total_ -= std::min(total_, size);
    for (const ShareId id : shares) {
        Share& share = shares_[id];
        share.size -= std::min(share.size, size);
        if (share.messages-- <= 1) shares_.erase(id);
    }
}

bool Shares::has_filled_any(Bytes size, const std::vector<ShareId>& shares, const SpoolLimits& limits) const {
    const Bytes most = limits.max_size_of_key();
    return std::ranges::any_of(shares, [&](ShareId id) {
        const Share& share = shares_.at(id);
        return share.messages == limits.max_held ||
               (share.size + std::min(size, most / 10) > most && share.size - size <= most);
    });
}

Share Shares::used_of(ShareId id, const SharedUsage& shared) const {
    Share used = shares_.contains(id) ? shares_.at(id) : Share();
    if (const auto elsewhere = shared.full_shares.find(id); elsewhere != shared.full_shares.end()) {
        used.messages += elsewhere->second.messages;
        used.size += elsewhere->second.size;
    }
    return used;
}

std::optional<QueueFull> Shares::objection_for_key(const std::string& key, const Message& message,
                                                   const std::string& owner, Bytes size, const SpoolLimits& limits,
                                                   const SharedUsage& shared) const {
    if (key.empty()) return std::nullopt;
    const Bytes tenth = limits.max_size_of_key();
    const KeyShares of_key = shares_of_key(key, message, owner);
    const Share own = used_of(of_key.own, shared);
    const std::string whose = of_key.own == hash64(key) ? "" : " for " + key_as_typed(owner);
    if (own.messages >= limits.max_held)
        return QueueFull(fmt::format("{} has reached its max_held of {}{}", key_as_typed(key), limits.max_held, whose),
                         key);
    if (own.size + size > tenth)
        return QueueFull(
            fmt::format("{} has reached its tenth of max_size, {}{}", key_as_typed(key), format_size(tenth), whose),
            key);
    const Share forgeable = of_key.without_login ? used_of(*of_key.without_login, shared) : Share();
    if (forgeable.messages / shares_without_login >= limits.max_held || forgeable.size + size > 2 * tenth)
        return QueueFull(
            fmt::format("{} has reached its share of the queue for mail without a login", key_as_typed(key)), key);
    return std::nullopt;
}

std::optional<QueueFull> Shares::objection_to(const Message& message, const std::vector<HeldRecipients>& held,
                                              Bytes size, const SpoolLimits& limits, const SharedUsage& shared) const {
    const std::string owner = owner_of(message, limits.addresses);
    const Bytes total = total_ + shared.size + size;
    const Bytes tenth = limits.max_size_of_key();
    if (total > limits.max_size)
        return QueueFull(fmt::format("the queue has reached its max_size of {}", format_size(limits.max_size)));
    if (message.local && total <= limits.max_size / 2) return std::nullopt;
    for (const HeldRecipients& group : held)
        for (const Hold& hold : group.holds)
            if (auto objection = objection_for_key(hold.key, message, owner, size, limits, shared)) return objection;
    if (total > limits.max_size - tenth && used_of(share_of_owner(owner), shared).size >= tenth)
        return QueueFull(fmt::format("the queue has nearly reached its max_size of {}, and {} has a tenth of it",
                                     format_size(limits.max_size), key_as_typed(owner)));
    return std::nullopt;
}

SharedUsage Shares::usage(const SpoolLimits& limits) const {
    SharedUsage usage{total_};
    for (const auto& [id, share] : shares_)
        if (share.messages >= limits.max_held || share.size >= limits.max_size_of_key()) usage.full_shares[id] = share;
    return usage;
}

}  // namespace mailweir
