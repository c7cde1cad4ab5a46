#include "delayq/spool/quota.hpp"

#include <sys/inotify.h>

#include <unordered_set>

#include <fmt/format.h>

#include "common/base/hash.hpp"

namespace mailweir {

Quota::Quota(const Spool& spool) : spool_(spool), removals_(spool.directories(), IN_DELETE) {
    catch_up();
}

void Quota::admit(const Envelope& envelope, const SpoolLimits& limits,
                  const std::function<void(const std::string&)>& create) {
    const SpoolName name = SpoolName::of(envelope);
    const std::scoped_lock lock(mutex_);
    take_removals();
    check(envelope, limits);
    // Counted first: a file that is created but cannot be written is removed again, and the kernel tells of that.
    add(name);
    try {
        create(name.text());
    } catch (...) {
        if (!std::filesystem::exists(spool_.tmp() / name.text())) remove(name.text());
        throw;
    }
}

void Quota::check(const Envelope& envelope, const SpoolLimits& limits) const {
    const Bytes size = envelope.message.size;
    if (total_ + elsewhere_.size + size > limits.max_size)
        throw QueueFull(fmt::format("the queue has reached its max_size of {}", format_size(limits.max_size)));
    if (std::filesystem::space(spool_.tmp()).available < limits.min_free)
        throw QueueFull(fmt::format("the queue's disk has less than its min_free of {}", format_size(limits.min_free)));
    // The MTA may share the disk, and needs files to take released mail. Notices, which have no min_free, still go.
    constexpr std::uint64_t spare_inodes = 100;
    if (limits.min_free > 0 && free_inodes(spool_.tmp()) < spare_inodes)
        throw QueueFull(fmt::format("the queue's disk has fewer than {} free inodes", spare_inodes));
    for (const HeldRecipients& held : envelope.held) {
        for (const Hold& hold : held.holds) {
            if (hold.key.empty()) continue;
            const auto found = shares_.find(hash64(hold.key));
            const Share share = found == shares_.end() ? Share() : found->second;
            if (elsewhere_.full_keys.contains(hash64(hold.key)))
                throw QueueFull(fmt::format("{} has filled its share of the shared queue", hold.key), hold.key);
            if (share.messages >= limits.max_held)
                throw QueueFull(fmt::format("{} has reached its max_held of {}", hold.key, limits.max_held), hold.key);
            if (share.size + size > limits.max_size_of_key())
                throw QueueFull(fmt::format("{} has reached its tenth of max_size, {}", hold.key,
                                            format_size(limits.max_size_of_key())),
                                hold.key);
        }
    }
}

void Quota::set_shared_usage(SharedUsage held) {
    const std::scoped_lock lock(mutex_);
    elsewhere_ = std::move(held);
    holds_elsewhere_ = elsewhere_.size > 0;
}

std::string Quota::nearly_full(const SpoolLimits& limits) {
    if (const Bytes free = std::filesystem::space(spool_.tmp()).available; free < 2 * limits.min_free)
        return fmt::format("the queue's disk has only {} free, and min_free is {}", format_size(free),
                           format_size(limits.min_free));
    const std::scoped_lock lock(mutex_);
    const Bytes total = total_ + elsewhere_.size;
    if (total < limits.max_size / 5 * 4) return "";
    return fmt::format("the queue holds {} of its max_size of {}", format_size(total), format_size(limits.max_size));
}

void Quota::catch_up() {
    const std::scoped_lock lock(mutex_);
    take_removals();
}

void Quota::take_removals() {
    const auto removed = removals_.take();
    stale_ = stale_ || !removed;
    if (removed && !stale_)
        for (const std::string& name : *removed) remove(name);
    while (stale_) recount();
}

// The sidecar keeps working during the listing. A file that it moves can be seen twice but not missed, since the
// directories are listed in the order in which files move. A file that it removes is subtracted only if it was seen.
void Quota::recount() {
    total_ = 0;
    shares_.clear();
    std::unordered_set<std::uint64_t> seen;
    for (const Path& directory : spool_.directories()) {
        for (const auto& file : std::filesystem::directory_iterator(directory)) {
            const std::string text = file.path().filename();
            if (const auto name = SpoolName::parse(text); name && seen.insert(hash64(text)).second) add(*name);
        }
    }
    const auto removed = removals_.take();
    if (!removed) return;
    for (const std::string& name : *removed)
        if (seen.contains(hash64(name))) remove(name);
    stale_ = false;
}

void Quota::add(const SpoolName& name) {
    total_ += name.size;
    for (const std::uint64_t key : name.keys) {
        ++shares_[key].messages;
        shares_[key].size += name.size;
    }
}

void Quota::remove(std::string_view file_name) {
    const auto name = SpoolName::parse(file_name);
    if (!name) return;
    total_ -= std::min(total_.load(), name->size);
    for (const std::uint64_t key : name->keys) {
        Share& share = shares_[key];
        share.size -= std::min(share.size, name->size);
        if (share.messages-- <= 1) shares_.erase(key);
    }
}

}  // namespace mailweir
