#include "limiter/store/redis/redis_store.hpp"

#include <boost/endian/conversion.hpp>
#include <fmt/format.h>

#include "common/base/hash.hpp"
#include "common/base/text.hpp"
#include "limiter/store/redis/counter_script.hpp"

namespace mailweir {

// One run of the script: its keys, the numbers that it is given, and then those that it returns.
class RedisStore::Call {
public:
    Call(RedisStore& store, bool may_be_late) : store_(store) {
        const TimePoint too_late = system_now() + store.clock_lead() + store.redis_.settings().timeout;
        // The 500 ms allow for the error in our estimate of Redis's clock.
        write(store.clock_ ? store.clock_() : TimePoint(),
              may_be_late || store.clock_ ? TimePoint() : too_late + std::chrono::milliseconds(500), store.node_);
    }

    void add_key(std::string key) { keys_.push_back(std::move(key)); }

    template <class... Values>
    void write(const Values&... values) {
        (write_one(values), ...);
    }

    // Returns Redis's time.
    TimePoint run(std::string_view operation) {
        static const RedisScript script{std::string(counter_script)};
        reply_ = store_.redis_.run(script, keys_, {operation, numbers_}).text;
        const TimePoint now(Duration(read<std::int64_t>()));
        store_.clock_lead_ = now - system_now();
        return now;
    }

    template <class Number>
    Number read() {
        if (reply_.size() < position_ + sizeof(double)) throw RedisError("the reply from Redis is cut short");
        const auto* bytes = reinterpret_cast<const unsigned char*>(&reply_[position_]);
        position_ += sizeof(double);
        return static_cast<Number>(std::bit_cast<double>(boost::endian::load_little_u64(bytes)));
    }

    Amounts read_amounts() {
        Amounts amounts;
        for (const Metric metric : all_metrics) amounts[metric] = read<std::uint64_t>();
        return amounts;
    }

private:
    void write_one(std::integral auto number) {
        std::array<unsigned char, sizeof(double)> bytes{};
        boost::endian::store_little_u64(bytes.data(), std::bit_cast<std::uint64_t>(static_cast<double>(number)));
        numbers_.append(bytes.begin(), bytes.end());
    }
    void write_one(Duration duration) { write_one(duration.count()); }
    void write_one(TimePoint time) { write_one(time.time_since_epoch()); }
    void write_one(const Amounts& amounts) {
        for (const Metric metric : all_metrics) write_one(amounts[metric]);
    }

    RedisStore& store_;
    std::vector<std::string> keys_;
    std::string numbers_;
    std::string reply_;
    std::size_t position_ = 0;
};

RedisStore::RedisStore(RedisClient& redis, std::string_view prefix, std::string_view node, Clock clock)
    : redis_(redis),
      key_prefix_(redis_key_prefix(prefix)),
      node_(hash64(node) >> 12U),  // 52 bits, so that a double holds it exactly
      clock_(std::move(clock)) {}

std::string RedisStore::name_of(const CounterId& counter) const {
    constexpr std::size_t max_length = 200;
    return fmt::format("{}counter:{}:{}", key_prefix_, counter.rule,
                       with_percent_escapes(shortened_by_hash(counter.key, max_length)));
}

StoreOutcome RedisStore::apply(const StoreRequest& request) {
    Call call(*this, false);
    call.write(request.size, request.charge, request.arrived.value_or(TimePoint()), request.queued,
               request.groups.size());
    for (const Claim& claim : request.claims) {
        call.add_key(name_of(claim.counter));
        call.write(claim.period, claim.precision, claim.limits, static_cast<int>(claim.role), claim.recipients,
                   claim.dry_run, claim.paid, claim.has_turn);
    }
    for (const ClaimGroup& group : request.groups) {
        call.write(group.recipients, group.held, group.claims.size());
        for (const std::uint32_t claim : group.claims) call.write(claim);
    }

    StoreOutcome outcome{.now = call.run("apply"), .refused = call.read<bool>()};
    outcome.claims.resize(request.claims.size());
    for (StoreOutcome::OfClaim& claim : outcome.claims) {
        claim = {.used = call.read_amounts(), .flagged = call.read<bool>(), .cost = call.read_amounts()};
        const int metric = call.read<int>();
        const Duration wait(call.read<std::int64_t>());
        if (metric >= 0) claim.shortfall = {.wait = wait};
        if (metric > 0) claim.shortfall->metric = all_metrics.at(static_cast<std::size_t>(metric - 1));
    }
    outcome.groups.resize(request.groups.size());
    for (StoreOutcome::OfGroup& group : outcome.groups) {
        group.passed = call.read<std::uint32_t>();
        group.blockers.resize(call.read<std::size_t>());
        for (std::uint32_t& blocker : group.blockers) blocker = call.read<std::uint32_t>();
    }
    return outcome;
}

// Runs the operation in batches, since Redis does nothing else while a script runs. `write` returns the item's counter.
template <class Item, class Write>
void RedisStore::run_for_each(std::string_view operation, const std::vector<Item>& items, Write write) {
    constexpr std::size_t batch = 200;
    for (std::size_t first = 0; first < items.size(); first += batch) {
        Call call(*this, true);
        for (std::size_t i = first; i < std::min(first + batch, items.size()); ++i)
            call.add_key(name_of(write(call, items[i])));
        call.run(operation);
    }
}

void RedisStore::refund(const std::vector<Charge>& charges) {
    run_for_each("refund", charges, [](Call& call, const Charge& charge) {
        call.write(charge.at, charge.precision, charge.amounts);
        return charge.counter;
    });
}

void RedisStore::renew_backlog_flags(const std::vector<CounterId>& counters) {
    run_for_each("renew_backlog_flags", counters, [](Call&, const CounterId& counter) { return counter; });
}

void RedisStore::clear_backlog_flags(const std::vector<DrainedCounter>& ends) {
    run_for_each("clear_backlog_flags", ends, [](Call& call, const DrainedCounter& end) {
        call.write(end.newest);
        return end.counter;
    });
}

void RedisStore::reset(const std::vector<CounterId>& counters) {
    run_for_each("reset", counters, [](Call&, const CounterId& counter) { return counter; });
}

CounterPage RedisStore::scan(std::uint64_t cursor) {
    // SCAN is wrapped in a script with a key so that it reaches the right node of a cluster.
    static const RedisScript script{"return redis.call('SCAN', ARGV[1], 'MATCH', KEYS[1] .. '*', 'COUNT', 1000)"};
    const std::string lead = key_prefix_ + "counter:";
    const RedisReply reply = redis_.run(script, {lead}, {std::to_string(cursor)});
    CounterPage page{.next = parse_number(reply.items.at(0).text).value_or(0)};
    for (const RedisReply& name : reply.items.at(1).items) {
        const std::string rest = name.text.substr(lead.size());
        page.counters.push_back(
            {rest.substr(0, rest.find(':')), from_percent_escapes(rest.substr(rest.find(':') + 1))});
    }
    return page;
}

void RedisStore::add(const std::vector<PastCharge>& charges) {
    run_for_each("add", charges, [](Call& call, const PastCharge& past) {
        call.write(past.period, past.charge.at, past.charge.precision, past.charge.amounts);
        return past.charge.counter;
    });
}

void RedisStore::probe() {
    redis_.follow_topology();
    Call call(*this, true);
    call.add_key(key_prefix_ + "probe");
    call.run("probe");
}

}  // namespace mailweir
