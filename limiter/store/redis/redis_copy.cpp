#include "limiter/store/redis/redis_copy.hpp"

#include "common/base/hash.hpp"

namespace mailweir {
namespace {

// Each node probes twice a second. So this long after the last refill, every node that runs has done its own.
constexpr Duration time_to_join_refill = std::chrono::seconds(2);
constexpr Duration time_in_doubt = time_to_join_refill + std::chrono::seconds(1);
// The probe's thread also exchanges freezes, which must not wait for a long copy.
constexpr std::chrono::milliseconds copy_step{200};

}  // namespace

bool RedisCopy::may_lack_data(const Generation& generation, Duration after_refill) const {
    // Redis's clock may have been set back since the refill.
    return generation.id != refilled_id_ || std::chrono::abs(redis_.now() - generation.refilled) < after_refill;
}

bool RedisCopy::clocks_differ() const {
    return std::chrono::abs(redis_.now() - local_.now()) >= std::chrono::minutes(1);
}

bool RedisCopy::doubts(const std::function<void(Generation&)>& ask) {
    const std::uint64_t probes_before = probes_;
    Generation generation;
    ask(generation);
    // Until its first probe, a new node knows of no data that Redis could lack.
    const bool doubted = refilled_id_ != 0 && (generation.probes < probes_before ||
                                               may_lack_data(generation, time_in_doubt) || clocks_differ());
    if (doubted) is_in_doubt_ = true;
    return doubted;
}

bool RedisCopy::is_refilled() const {
    return !is_needed_ || !may_lack_data(seen_, time_to_join_refill);
}

void RedisCopy::probe() {
    if (!is_needed_) return;
    // When its clock is set forward, Redis lets keys expire. That is a loss too, which is told by claiming more probes.
    if (std::exchange(had_same_clock_, !clocks_differ()) && !had_same_clock_) seen_.probes = UINT32_MAX;
    const Generation current = redis_.probe_generation(seen_, seen_.id != refilled_id_);
    if (current.id != seen_.id) next_shard_ = 0;
    if (seen_.id == 0) refilled_id_ = current.id;  // a new node has nothing to give
    seen_ = current;
    probes_ = current.probes;
    const bool is_in_doubt = may_lack_data(current, time_in_doubt);
    if (is_in_doubt_.exchange(is_in_doubt) && !is_in_doubt) trusted_since_ = system_now();

    if (std::exchange(has_logged_loss_, is_in_doubt) != is_in_doubt)
        log_.write(is_in_doubt ? LogLevel::warning : LogLevel::info, is_in_doubt ? "store_emptied" : "store_refilled",
                   {});
    if (current.id != refilled_id_ && !clocks_differ()) refill();
}

void RedisCopy::refill() {
    pass_.reset();
    must_update_ = true;
    const auto deadline = std::chrono::steady_clock::now() + copy_step;
    for (; next_shard_ < MemoryStore::shard_count; ++next_shard_) {
        if (std::chrono::steady_clock::now() > deadline) return;
        redis_.restore_owners(local_.owner_records(next_shard_));
        redis_.raise(local_.charges_of_the_past(next_shard_));
    }
    refilled_id_ = seen_.id;
}

void RedisCopy::update() {
    if (!is_needed_ || is_in_doubt_) return;
    const auto start = std::chrono::steady_clock::now();
    if (!pass_ && (must_update_.exchange(false) || start >= next_update_)) pass_ = Pass();
    try {
        while (pass_ && !is_in_doubt_ && std::chrono::steady_clock::now() < start + copy_step / 2) {
            if (!pass_->unread.empty())
                adopt_owners(pass_->unread);
            else if (!list_owners(*pass_))
                return end_pass(pass_->work + (std::chrono::steady_clock::now() - start));
        }
        if (pass_) pass_->work += std::chrono::steady_clock::now() - start;
    } catch (const RedisMigrating&) {
        pass_ = Pass();  // No node of the cluster has all keys now, and the cursor will be of no use on the new one.
    }
}

// The copy is kept as fresh as a hundredth of the time allows.
void RedisCopy::end_pass(std::chrono::steady_clock::duration work) {
    pass_.reset();
    next_update_ =
        std::chrono::steady_clock::now() +
        std::clamp<std::chrono::steady_clock::duration>(100 * work, std::chrono::seconds(2), std::chrono::minutes(15));
}

bool RedisCopy::list_owners(Pass& pass) {
    if (!pass.cursor) {
        if (std::exchange(pass.is_past_redis, true)) return false;
        pass.cursor = 0;
    }
    OwnerPage page = pass.is_past_redis ? local_.scan_owners(*pass.cursor) : redis_.scan_owners(*pass.cursor);
    std::erase_if(page.owners, [&](const std::string& owner) { return !pass.in_redis.insert(hash64(owner)).second; });
    pass.unread = std::move(page.owners);
    pass.cursor = page.next == 0 ? std::nullopt : std::optional(page.next);
    return true;
}

void RedisCopy::adopt_owners(std::vector<std::string>& unread) {
    const std::size_t batch = std::min<std::size_t>(unread.size(), 20);
    const TimePoint as_of = redis_.now() - std::chrono::seconds(1);
    std::vector<OwnerRecord> records;
    // What Redis has lost must stay in the copy.
    if (doubts([&](Generation& from) { records = redis_.read_owners(std::span(unread).last(batch), from); })) return;
    for (OwnerRecord& record : records) local_.adopt(std::move(record), as_of);
    unread.resize(unread.size() - batch);
}

}  // namespace mailweir
