#include "spool/quota.hpp"

#include <sys/inotify.h>

#include <unordered_set>

#include <fmt/format.h>

#include "common/base/hash.hpp"
#include "spool/spool_file.hpp"

namespace mailweir {

Quota::Quota(const Spool& spool, const SpoolLimits& limits) : spool_(spool), removals_(spool.directories(), IN_DELETE) {
    while (stale_) recount(&limits);
}

void Quota::admit(const Envelope& envelope, Bytes size, const SpoolLimits& limits,
                  const std::function<void(const std::string&)>& create) {
    const SpoolName name{envelope.id, size, shares_of(envelope.message, envelope.held, limits.addresses)};
    const std::scoped_lock lock(mutex_);
    take_removals();
    const auto objection = check(envelope.message, envelope.held, size, limits);
    // Counted first: a file that is created but cannot be written is removed again, and the kernel tells of that.
    if (!objection) add(name);
    note_if_share_is_full(envelope, size, limits);
    if (objection) throw QueueFull(*objection);
    try {
        create(name.text());
    } catch (...) {
        if (!std::filesystem::exists(spool_.tmp() / name.text())) remove(name.text());
        throw;
    }
}

std::optional<QueueFull> Quota::check(const Message& message, const std::vector<HeldRecipients>& held, Bytes size,
                                      const SpoolLimits& limits) const {
    if (auto objection = shares_.objection_to(message, held, size, limits, elsewhere_)) return objection;
    auto objection = check_disk(limits);
    while (objection && spool_.drop_some_deleted()) objection = check_disk(limits);
    return objection;
}

std::optional<QueueFull> Quota::check_disk(const SpoolLimits& limits) const {
    if (std::filesystem::space(spool_.tmp()).available < limits.min_free)
        return QueueFull(
            fmt::format("the queue's disk has less than its min_free of {}", format_size(limits.min_free)));
    // The MTA may share the disk, and needs files to take released mail. Notices, which have no min_free, still go.
    constexpr std::uint64_t spare_inodes = 100;
    if (limits.min_free > 0 && free_inodes(spool_.tmp()) < spare_inodes)
        return QueueFull(fmt::format("the queue's disk has fewer than {} free inodes", spare_inodes));
    return std::nullopt;
}

std::optional<QueueFull> Quota::objection_to(const Message& message, const std::vector<HeldRecipients>& held,
                                             const SpoolLimits& limits) {
    const Bytes size = least_file_size(message, held);
    const std::scoped_lock lock(mutex_);
    take_removals();
    return check(message, held, size, limits);
}

void Quota::note_if_share_is_full(const Envelope& envelope, Bytes size, const SpoolLimits& limits) {
    constexpr std::size_t max_remembered = 1000;
    // One message that is too large for its share does not show that the share is full.
    size = std::min(size, limits.max_size_of_key() / 10);
    const Message like{
        .sender = envelope.message.sender, .user = envelope.message.user, .local = envelope.message.local};
    const auto objection = shares_.objection_to(like, envelope.held, size, limits, elsewhere_);
    if (!objection || !objection->is_of_share) return;
    if (turned_away_.size() >= max_remembered) turned_away_.erase(turned_away_.begin());
    turned_away_[objection->what()] = {like, size, {{{0}, {{"", objection->key}}}}};
}

std::vector<QueueFull> Quota::full_shares(const SpoolLimits& limits) {
    const std::scoped_lock lock(mutex_);
    take_removals();
    std::map<std::string, QueueFull> by_reason;
    std::erase_if(turned_away_, [&](const auto& named) {
        const auto& [message, size, held] = named.second;
        const auto objection = shares_.objection_to(message, held, size, limits, elsewhere_);
        if (objection && objection->is_of_share) by_reason.emplace(objection->what(), *objection);
        return !objection;
    });
    std::vector<QueueFull> full;
    for (const auto& [reason, objection] : by_reason) full.push_back(objection);
    return full;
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
void Quota::recount(const SpoolLimits* limits) {
    total_ = 0;
    shares_ = {};
    std::unordered_set<std::uint64_t> seen;
    for (const Path& directory : spool_.directories()) {
        for (const auto& file : std::filesystem::directory_iterator(directory)) {
            const std::string text = file.path().filename();
            const auto name = SpoolName::parse(text);
            if (!name || !seen.insert(hash64(text)).second) continue;
            add(*name);
            if (limits == nullptr || !shares_.has_filled_any(name->size, name->shares, *limits)) continue;
            try {
                note_if_share_is_full(SpoolFile(file.path()).envelope(), name->size, *limits);
            } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): it has just left, or is the
                                                   // sidecar's to report
            }
        }
    }
    const auto removed = removals_.take();
    if (!removed) return;
    for (const std::string& name : *removed)
        if (seen.contains(hash64(name))) remove(name);
    stale_ = false;
}

void Quota::add(const SpoolName& name) {
    shares_.add(name.size, name.shares);
    total_ = shares_.total();
}

void Quota::remove(std::string_view file_name) {
    if (const auto name = SpoolName::parse(file_name)) shares_.remove(name->size, name->shares);
    total_ = shares_.total();
}

}  // namespace mailweir
