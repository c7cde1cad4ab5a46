// A Call is one run of RedisStore's script. call.lua reads what it writes. Only RedisStore's own files include this.
#pragma once

#include <bit>

#include <boost/endian/conversion.hpp>

#include "limiter/store/redis/redis_store.hpp"

namespace mailweir {

// The script reads every number as a little-endian double.
struct RedisStore::Numbers {
    template <class... Values>
    void write(const Values&... values) {
        (write_one(values), ...);
    }

    void write_one(std::integral auto number) {
        std::array<char, sizeof(double)> digits{};
        boost::endian::store_little_u64(reinterpret_cast<unsigned char*>(digits.data()),
                                        std::bit_cast<std::uint64_t>(static_cast<double>(number)));
        bytes.append(digits.data(), digits.size());
    }
    void write_one(Duration duration) { write_one(duration.count()); }
    void write_one(TimePoint time) { write_one(time.time_since_epoch()); }
    void write_one(const Amounts& amounts) {
        for (const Metric metric : all_metrics) write_one(amounts[metric]);
    }
    void write_one(RecipientKinds whom) { write(whom.strangers, whom.known); }
    void write_one(const std::vector<Digest>& values) {
        write_one(values.size());
        for (const Digest value : values) write_one(value);
    }
    void write_one(const HashKey& secret) { bytes.append(secret.begin(), secret.end()); }
    void write_one(const CorrespondentLimits& limits) { write(limits.memory, limits.max_per_key); }
    void write_one(const std::string& text) {
        write_one(text.size());
        bytes += text;
    }

    std::string bytes;
};

// One run of the script: its keys, the numbers that it is given, and then those that it returns.
class RedisStore::Call {
public:
    Call(RedisStore& store, std::string_view operation) : store_(store), operation_(operation) {}
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    // NOLINTNEXTLINE(bugprone-exception-escape): only for want of memory
    ~Call() {
        if (serial_ == 0) return;
        const std::scoped_lock lock(store_.mutex_);
        store_.free_record_keys_.push_back(std::move(record_key_));
    }

    void add_key(std::string key) { keys_.push_back(std::move(key)); }
    // A counter of values has a second key.
    void add_counter(const CounterId& counter, bool has_values) {
        add_key(store_.name_of(counter));
        if (has_values) value_keys_.push_back(store_.name_of(counter, Format::v2));
    }
    void add_owner(const std::string& owner) {
        for (const Format format : {Format::v2, Format::v1}) owner_keys_.push_back(store_.name_of_owner(owner, format));
    }

    template <class... Values>
    void write(const Values&... values) {
        numbers_.write(values...);
    }

    // Has the reply end with the generation.
    void ask_generation() { has_generation_ = true; }

    // Has the script leave a record.
    void keep_record() {
        const std::scoped_lock lock(store_.mutex_);
        serial_ = ++store_.last_serial_;
        std::vector<std::string>& free = store_.free_record_keys_;
        if (free.empty()) free.push_back(store_.record_prefix_ + std::to_string(serial_));
        record_key_ = std::move(free.back());
        free.pop_back();
    }

    // Has the script try all_fit.lua first.
    void offer_short_cut(const std::vector<ClaimGroup>& groups) {
        Numbers& reply = groups_if_all_pass_.emplace();
        for (const ClaimGroup& group : groups) reply.write(group.recipients, false, 0);
    }

    // Has the script do nothing if Redis gets to it after we have given up.
    void refuse_if_late() {
        // The 500 ms allow for the error in our estimate of Redis's clock.
        const Duration allowed = store_.redis_.settings().timeout + std::chrono::milliseconds(500);
        if (!store_.clock_) too_late_ = store_.now() + allowed;
    }

    // Turns the call that applied this request into one that takes its charges back.
    void turn_into_undo(const StoreRequest& request) {
        operation_ = "undo";
        repeat_until_ = std::exchange(too_late_, {});
        numbers_ = {};
        groups_if_all_pass_.reset();
        for (const Claim& claim : request.claims)
            write(claim.window.precision, claim.is_distinct, fixed_date_of(claim));
        if (owner_keys_.empty()) return;
        std::vector<Digest> addresses;
        for (const ClaimGroup& group : request.groups)
            if (request.learns) addresses.push_back(group.address);
        write(secret_in_redis(request.owner), request.memory, addresses);
    }

    // An undo is repeated for as long as its apply might still reach Redis and run.
    [[nodiscard]] TimePoint repeat_until() const { return repeat_until_; }

    // If Redis takes the probe and then refuses this call, again and again, the fault is the call's. Keeping it would
    // prolong the outage for ever.
    bool is_hopeless_after(const RedisError& error) {
        return typeid(error) == typeid(RedisRefusal) && ++refusals_ == 3;
    }

    // Returns the date of the claim's charges, or the epoch if that is Redis's own time.
    static TimePoint fixed_date_of(const Claim& claim) { return claim.date_of_charge(TimePoint()); }

    // Returns Redis's time.
    TimePoint run();

    // The texts that follow the numbers in the reply to `read`.
    [[nodiscard]] std::span<const RedisReply> texts() const { return std::span(items_).subspan(1); }

    std::string_view read_bytes(std::size_t length) {
        if (reply_.size() - position_ < length) throw RedisError("the reply from Redis is cut short");
        return std::string_view(reply_).substr(std::exchange(position_, position_ + length), length);
    }

    template <class Number>
    Number read() {
        const auto* bytes = reinterpret_cast<const unsigned char*>(read_bytes(sizeof(double)).data());
        return static_cast<Number>(std::bit_cast<double>(boost::endian::load_little_u64(bytes)));
    }

    Generation read_generation() {
        return {read<std::uint64_t>(), read<std::uint64_t>(), TimePoint(Duration(read<std::int64_t>()))};
    }

    Amounts read_amounts() {
        Amounts amounts;
        for (const Metric metric : all_metrics) amounts[metric] = read<std::uint64_t>();
        return amounts;
    }

    void read_outcome(const StoreRequest& request, StoreOutcome& outcome) {
        outcome.refused = read<bool>();
        outcome.claims.resize(request.claims.size());
        for (StoreOutcome::OfClaim& claim : outcome.claims) {
            claim = {.used = read_amounts(), .flagged = read<bool>(), .cost = read_amounts()};
            const int metric = read<int>();
            const Duration wait(read<std::int64_t>());
            if (metric >= 0) claim.shortfall = {.wait = wait};
            if (metric > 0) claim.shortfall->metric = all_metrics.at(static_cast<std::size_t>(metric - 1));
        }
        outcome.groups.resize(request.groups.size());
        for (StoreOutcome::OfGroup& group : outcome.groups) {
            group.passed = read<std::uint32_t>();
            group.is_known = read<bool>();
            group.blockers.resize(read<std::size_t>());
            for (std::uint32_t& blocker : group.blockers) blocker = read<std::uint32_t>();
        }
        for (std::size_t i = 0; i < request.claims.size(); ++i) {
            if (!request.claims[i].is_distinct) continue;
            while (const auto value = read<Digest>()) outcome.claims[i].values.push_back(value);
            std::ranges::sort(outcome.claims[i].values);
        }
    }

private:
    RedisStore& store_;
    std::string_view operation_;
    std::vector<std::string> keys_;
    std::vector<std::string> value_keys_;
    std::vector<std::string> owner_keys_;
    std::string record_key_;
    Numbers numbers_;
    std::optional<Numbers> groups_if_all_pass_;
    std::uint64_t serial_ = 0;  // 0 if it leaves no record
    bool has_generation_ = false;
    bool has_all_keys_ = false;  // the first run has put the other keys after `keys_`
    TimePoint too_late_;
    TimePoint repeat_until_;
    int refusals_ = 0;
    std::string reply_;
    std::vector<RedisReply> items_;
    std::size_t position_ = 0;
};

}  // namespace mailweir
