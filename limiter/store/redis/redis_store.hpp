// RedisStore keeps the counters in Redis, so that several nodes share them. Each request is one atomic Lua script that
// runs on Redis's clock: see operations.lua.
//
// A call that fails may yet have run, so each that charges or refunds leaves a record in Redis. By that, the next
// probe() that gets through makes the outcome certain: an apply() that has thrown has charged nothing, and an add() or
// refund() that has thrown is done, once. A full Redis refuses only the charges of new mail.
#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <span>

#include "common/base/steady_time.hpp"
#include "common/redis/client.hpp"
#include "limiter/store/counter_store.hpp"

namespace mailweir {

// Redis's data belongs to a generation, which ends when a node finds that some of it is lost: see generation.lua.
struct Generation {
    std::uint64_t id = 0;  // 0 for none
    std::uint64_t probes = 0;
    TimePoint refilled;  // when a node last put its copy back, or found that it has to
};

// Every method that asks Redis blocks, and throws RedisError on failure. FailoverStore decides what happens then.
class RedisStore final : public CounterStore {
public:
    // `node` is any name that only this queue has, and tells its backlog flags from the others'. Tests pass a clock to
    // replace Redis's.
    RedisStore(RedisClient& redis, std::string_view prefix, std::string_view node, Clock clock = {});
    ~RedisStore() override;

    [[nodiscard]] TimePoint now() const override { return clock_ ? clock_() : steady_.now() + clock_lead_.load(); }
    StoreOutcome apply(const StoreRequest& request) override { return apply(request, nullptr); }
    CounterReadings read(const std::vector<CounterQuery>& queries) override;
    void refund(const std::vector<Charge>& charges) override;
    void raise(const std::vector<PastCharge>& peaks) override;
    void renew_backlog_flags(const std::vector<CounterId>& counters) override;
    void clear_backlog_flags(const std::vector<DrainedCounter>& ends) override;
    void reset(const std::vector<CounterId>& counters) override;
    CounterPage scan(std::uint64_t cursor) override;
    void learn(const OwnerContacts& learnt) override;
    std::uint64_t forget(const CorrespondentFilter& gained) override;
    CorrespondentCount count_correspondents(const CorrespondentFilter& gained, Duration memory) override;
    OwnerPage scan_owners(std::uint64_t cursor) override;

    // If `generation` is not null, it is set to the one that has answered.
    StoreOutcome apply(const StoreRequest& request, Generation* generation);
    CounterReadings read(const std::vector<CounterQuery>& queries, Generation& generation);
    // Tells of each contact whether the owner had written to its address before that time.
    std::vector<bool> known_before(const OwnerContacts& mail);
    // Returns a record for each owner, which has no pairs if Redis knows none, and sets the generation.
    std::vector<OwnerRecord> read_owners(std::span<const std::string> owners, Generation& generation);
    // Adds the records' pairs to those in Redis.
    void restore_owners(std::vector<OwnerRecord> records);
    // Counts a probe, and begins a new generation if Redis has lost what it had when this node saw it last.
    Generation probe_generation(const Generation& seen, bool is_refilling);

    void add(const std::vector<PastCharge>& charges);
    // Leaves the refunds to the next probe() that gets through. It does not ask Redis.
    void refund_later(const std::vector<Charge>& charges);
    // Makes sure that Redis takes writes, and throws RedisFull if it has no room for more counters.
    void check_room();
    // Finds the primary, checks its room, and finishes the calls that have failed, even if it is full. Call it from one
    // thread.
    void probe();

    // The version in a key's name. Counters are in format 1. Values and correspondents are in format 2, and are taken
    // over from format 1 when they are first used.
    enum class Format : char { v1 = '1', v2 = '2', any = '?' };
    // "{PREFIX}:v1:counter:RULE:KEY". The braces keep all keys on one node of a cluster.
    [[nodiscard]] std::string name_of(const CounterId& counter, Format format = Format::v1) const;
    // "{PREFIX}:v2:correspondents:KEY"
    [[nodiscard]] std::string name_of_owner(const std::string& owner, Format format = Format::v2) const;

private:
    struct Numbers;
    class Call;
    [[nodiscard]] std::string prefix_of(Format format) const;
    template <class Item, class Write>
    std::list<Call> calls_for_each(std::string_view operation, const std::vector<Item>& items, Write write);
    // Returns one page of the names that begin with this after the prefix, and sets the cursor to the next.
    std::vector<std::string> scan_names(std::string_view lead, std::uint64_t& cursor);
    void run_on_contacts(std::string_view operation, const OwnerContacts& learnt,
                         const std::function<void(Call&, std::size_t)>& read_reply);
    void run_now_or_later(std::list<Call> calls);
    void finish_later(std::list<Call> calls);
    void finish_failed_calls();

    RedisClient& redis_;
    std::string key_prefix_;
    std::uint64_t node_;
    Clock clock_;
    SteadyTime steady_;                   // it is never set, so that a step of this machine's clock does not move now()
    std::atomic<Duration> clock_lead_{};  // how far Redis's clock was ahead of it, at the last answer

    // There are only as many record keys as calls were ever under way at once, and each is overwritten by its next
    // call.
    std::mutex mutex_;
    std::string record_prefix_;
    std::vector<std::string> free_record_keys_;
    std::uint64_t last_serial_ = 0;
    std::list<Call> unfinished_;
    std::vector<Charge> later_refunds_;
};

}  // namespace mailweir
