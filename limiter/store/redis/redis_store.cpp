#include "limiter/store/redis/redis_store.hpp"

#include <span>

#include <boost/endian/conversion.hpp>
#include <fmt/format.h>

#include "common/base/hash.hpp"
#include "common/base/losses.hpp"
#include "common/base/random.hpp"
#include "common/base/text.hpp"
#include "limiter/store/redis/counter_script.hpp"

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
    void write_one(Whom whom) { write(whom.strangers, whom.known); }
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

namespace {

// Returns how many recipients each claim is charged for if all of them pass.
SmallVector<std::uint32_t> recipients_if_all_pass(const StoreRequest& request) {
    SmallVector<std::uint32_t> recipients;
    for (const Claim& claim : request.claims)
        recipients.push_back(claim.role == Claim::Role::refusing ? claim.recipients : 0);
    for (const ClaimGroup& group : request.groups)
        for (const std::uint32_t claim : group.claims)
            if (request.claims[claim].role != Claim::Role::refusing) recipients[claim] += group.recipients;
    return recipients;
}

// Whether all_fit.lua would give the right answer, should the counters have room.
bool suits_short_cut(const StoreRequest& request, const SmallVector<std::uint32_t>& recipients) {
    const auto is_stopped = [](const ClaimGroup& group) { return group.is_held(false) || group.refused_for.strangers; };
    return request.charge && !request.queued && request.owner.empty() && std::ranges::count(recipients, 0U) == 0 &&
           std::ranges::none_of(request.claims, [](const Claim& claim) { return claim.paid || claim.dated; }) &&
           std::ranges::none_of(request.claims, &Claim::needs_groups) &&
           std::ranges::none_of(request.groups, is_stopped);
}

// How an owner's value in Redis begins: see correspondents.lua.
struct OwnerHead {
    HashKey secret;
    boost::endian::little_uint32_t memory;
};

std::string value_of_record(OwnerRecord record) {
    std::ranges::stable_sort(record.pairs, {}, &CorrespondentPair::last);
    const auto seconds = std::chrono::floor<std::chrono::seconds>(record.memory).count();
    const OwnerHead head{record.secret, static_cast<std::uint32_t>(seconds)};
    return std::string(reinterpret_cast<const char*>(&head), sizeof head)
        .append(reinterpret_cast<const char*>(record.pairs.data()), record.pairs.size() * sizeof(CorrespondentPair));
}

OwnerRecord record_in(const std::string& owner, std::string_view value) {
    OwnerHead head{};
    value.remove_prefix(value.copy(reinterpret_cast<char*>(&head), sizeof head));
    OwnerRecord record{owner, head.secret, std::chrono::seconds(head.memory)};
    record.pairs.resize(value.size() / sizeof(CorrespondentPair));
    if (!record.pairs.empty())
        value.copy(reinterpret_cast<char*>(record.pairs.data()), record.pairs.size() * sizeof(CorrespondentPair));
    return record;
}

}  // namespace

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
        store_.free_record_keys_.push_back(std::move(keys_.back()));
    }

    void add_key(std::string key) { keys_.push_back(std::move(key)); }

    template <class... Values>
    void write(const Values&... values) {
        numbers_.write(values...);
    }

    // Call it after the last add_key().
    void name_owner(const std::string& owner) {
        add_key(store_.name_of_owner(owner));
        has_owner_ = true;
    }

    // Has the reply end with the generation. Call it after name_owner().
    void ask_generation() {
        add_key(store_.key_prefix_ + "generation");
        has_generation_ = true;
    }

    // Has the script leave a record. Call it after the last add_key().
    void keep_record() {
        const std::scoped_lock lock(store_.mutex_);
        serial_ = ++store_.last_serial_;
        std::vector<std::string>& free = store_.free_record_keys_;
        if (free.empty()) free.push_back(store_.record_prefix_ + std::to_string(serial_));
        keys_.push_back(std::move(free.back()));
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
            write(claim.precision, claim.is_distinct, claim.dated.value_or(TimePoint()));
        if (!has_owner_) return;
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

    // Returns Redis's time.
    TimePoint run() {
        static const RedisScript script{std::string(counter_script), RedisScript::Keys::declared};
        Numbers head;
        head.write(store_.clock_ ? store_.clock_() : TimePoint(), too_late_, store_.node_, serial_, has_owner_,
                   has_generation_);
        head.bytes += numbers_.bytes;
        RedisCommand arguments{operation_, head.bytes};
        if (groups_if_all_pass_) arguments.emplace_back(groups_if_all_pass_->bytes);
        reply_ = store_.redis_.run(script, keys_, arguments).text;
        position_ = 0;
        const TimePoint now(Duration(read<std::int64_t>()));
        store_.clock_lead_ = now - store_.steady_.now();
        return now;
    }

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
    Numbers numbers_;
    std::optional<Numbers> groups_if_all_pass_;
    std::uint64_t serial_ = 0;  // 0 if it leaves no record
    bool has_owner_ = false;
    bool has_generation_ = false;
    TimePoint too_late_;
    TimePoint repeat_until_;
    int refusals_ = 0;
    std::string reply_;
    std::size_t position_ = 0;
};

RedisStore::RedisStore(RedisClient& redis, std::string_view prefix, std::string_view node, Clock clock)
    : redis_(redis),
      key_prefix_(redis_key_prefix(prefix)),
      node_(hash64(node) >> 12U),  // 52 bits, so that a double holds it exactly
      clock_(std::move(clock)),
      record_prefix_(fmt::format("{}call:{}:", key_prefix_, random_token(12))) {}

RedisStore::~RedisStore() {
    unfinished_.clear();  // while the members that a call's end touches are still there
}

std::string RedisStore::name_of(const CounterId& counter) const {
    constexpr std::size_t max_length = 200;
    return fmt::format("{}counter:{}:{}", key_prefix_, counter.rule,
                       with_percent_escapes(shortened_by_hash(counter.key, max_length)));
}

std::string RedisStore::name_of_owner(const std::string& owner) const {
    return key_prefix_ + "correspondents:" + with_percent_escapes(owner);
}

StoreOutcome RedisStore::apply(const StoreRequest& request, Generation* generation) {
    std::list<Call> calls;
    Call& call = calls.emplace_back(*this, "apply");
    call.write(request.size, request.charge, request.arrived.value_or(TimePoint()), request.queued,
               request.groups.size());
    const SmallVector<std::uint32_t> recipients = recipients_if_all_pass(request);
    for (std::size_t i = 0; i < request.claims.size(); ++i) {
        const Claim& claim = request.claims[i];
        call.add_key(name_of(claim.counter));
        call.write(claim.period, claim.precision, claim.limits, static_cast<int>(claim.role), recipients[i],
                   claim.dry_run, claim.paid, claim.has_turn, claim.whom, claim.is_distinct,
                   claim.dated.value_or(TimePoint()));
    }
    if (!request.owner.empty()) {
        call.name_owner(request.owner);
        call.write(secret_in_redis(request.owner), request.memory, request.learns);
    }
    for (const ClaimGroup& group : request.groups) {
        call.write(group.recipients, group.address, group.held ? everybody : group.held_for, group.refused_for,
                   group.claims.size());
        for (std::size_t place = 0; place < group.claims.size(); ++place)
            call.write(group.claims[place], group.value_at(place));
    }
    if (generation != nullptr) call.ask_generation();
    if (request.charge) call.keep_record();
    if (generation == nullptr && suits_short_cut(request, recipients)) call.offer_short_cut(request.groups);
    call.refuse_if_late();

    StoreOutcome outcome;
    try {
        outcome.now = call.run();
    } catch (const RedisRefusal&) {
        throw;
    } catch (const RedisError&) {
        call.turn_into_undo(request);
        if (request.charge) finish_later(std::move(calls));
        throw;
    }
    call.read_outcome(request, outcome);
    if (generation != nullptr) *generation = call.read_generation();
    return outcome;
}

// Cuts the operation into batches, since Redis does nothing else while a script runs. `write` returns the item's
// counter.
template <class Item, class Write>
std::list<RedisStore::Call> RedisStore::calls_for_each(std::string_view operation, const std::vector<Item>& items,
                                                       Write write) {
    constexpr std::size_t batch = 200;
    std::list<Call> calls;
    for (std::size_t i = 0; i < items.size(); ++i) {
        if (i % batch == 0) calls.emplace_back(*this, operation);
        calls.back().add_key(name_of(write(calls.back(), items[i])));
    }
    return calls;
}

void RedisStore::run_now_or_later(std::list<Call> calls) {
    try {
        for (; !calls.empty(); calls.pop_front()) {
            calls.front().keep_record();
            calls.front().run();
        }
    } catch (const RedisError&) {
        for (auto unsent = std::next(calls.begin()); unsent != calls.end(); ++unsent) unsent->keep_record();
        finish_later(std::move(calls));
        throw;
    }
}

void RedisStore::finish_later(std::list<Call> calls) {
    const std::scoped_lock lock(mutex_);
    unfinished_.splice(unfinished_.end(), calls);
}

void RedisStore::finish_failed_calls() {
    std::list<Call> calls;
    std::unique_lock lock(mutex_);
    calls.swap(unfinished_);
    lock.unlock();
    for (auto call = calls.begin(); call != calls.end();) {
        try {
            call = call->run() <= call->repeat_until() ? std::next(call) : calls.erase(call);
        } catch (const RedisError& error) {
            if (call->is_hopeless_after(error)) {
                call = calls.erase(call);
                continue;
            }
            finish_later(std::move(calls));
            throw;
        }
    }
    finish_later(std::move(calls));

    lock.lock();
    const std::vector<Charge> refunds = std::exchange(later_refunds_, {});
    lock.unlock();
    refund(refunds);
}

void RedisStore::refund(const std::vector<Charge>& charges) {
    run_now_or_later(calls_for_each("refund", charges, [](Call& call, const Charge& charge) {
        call.write(charge.at, charge.precision, charge.amounts, charge.values);
        return charge.counter;
    }));
}

void RedisStore::refund_later(const std::vector<Charge>& charges) {
    constexpr std::size_t max_kept = 100'000;
    const std::scoped_lock lock(mutex_);
    if (later_refunds_.size() >= max_kept)
        return note_loss("some mail that did not leave stays counted", "Redis is down for too long");
    later_refunds_.insert(later_refunds_.end(), charges.begin(), charges.end());
}

void RedisStore::renew_backlog_flags(const std::vector<CounterId>& counters) {
    const auto write = [](Call&, const CounterId& counter) { return counter; };
    for (Call& call : calls_for_each("renew_backlog_flags", counters, write)) call.run();
}

void RedisStore::clear_backlog_flags(const std::vector<DrainedCounter>& ends) {
    const auto write = [](Call& call, const DrainedCounter& end) {
        call.write(end.newest);
        return end.counter;
    };
    for (Call& call : calls_for_each("clear_backlog_flags", ends, write)) call.run();
}

void RedisStore::reset(const std::vector<CounterId>& counters) {
    const auto write = [](Call&, const CounterId& counter) { return counter; };
    for (Call& call : calls_for_each("reset", counters, write)) call.run();
}

std::vector<std::string> RedisStore::scan_names(std::string_view lead, std::uint64_t& cursor) {
    // SCAN is wrapped in a script with a key so that it reaches the right node of a cluster.
    static const RedisScript script{"return redis.call('SCAN', ARGV[1], 'MATCH', KEYS[1] .. '*', 'COUNT', 1000)"};
    const std::string start = key_prefix_ + std::string(lead);
    const RedisReply reply = redis_.run(script, {start}, {std::to_string(cursor)});
    cursor = parse_number(reply.items.at(0).text).value_or(0);
    std::vector<std::string> names;
    for (const RedisReply& name : reply.items.at(1).items)
        names.push_back(from_percent_escapes(name.text.substr(start.size())));
    return names;
}

CounterPage RedisStore::scan(std::uint64_t cursor) {
    CounterPage page{.next = cursor};
    for (const std::string& name : scan_names("counter:", page.next))
        page.counters.push_back({name.substr(0, name.find(':')), name.substr(name.find(':') + 1)});
    return page;
}

OwnerPage RedisStore::scan_owners(std::uint64_t cursor) {
    OwnerPage page{.next = cursor};
    page.owners = scan_names("correspondents:", page.next);
    return page;
}

// Runs the operation on the lesson's contacts, in batches, and hands each call on with the size of its batch.
void RedisStore::run_on_contacts(std::string_view operation, const Lesson& lesson,
                                 const std::function<void(Call&, std::size_t)>& read_reply) {
    constexpr std::size_t batch = 1000;
    for (std::span rest = lesson.contacts; !rest.empty(); rest = rest.subspan(std::min(batch, rest.size()))) {
        const std::span contacts = rest.first(std::min(batch, rest.size()));
        Call call(*this, operation);
        call.name_owner(lesson.owner);
        call.write(secret_in_redis(lesson.owner), lesson.limits, contacts.size());
        for (const Contact& contact : contacts) call.write(contact.address, contact.at);
        call.run();
        read_reply(call, contacts.size());
    }
}

// To learn something twice does no harm, so these calls need no record.
void RedisStore::learn(const Lesson& lesson) {
    run_on_contacts("learn", lesson, [](Call&, std::size_t) {});
}

std::vector<bool> RedisStore::known_before(const Lesson& mail) {
    std::vector<bool> known;
    run_on_contacts("known_before", mail, [&](Call& call, std::size_t contacts) {
        while (contacts-- > 0) known.push_back(call.read<bool>());
    });
    return known;
}

std::vector<OwnerRecord> RedisStore::read_owners(std::span<const std::string> owners, Generation& generation) {
    Call call(*this, "read_owners");
    for (const std::string& owner : owners) call.add_key(name_of_owner(owner));
    call.ask_generation();
    call.run();
    std::vector<OwnerRecord> records;
    for (const std::string& owner : owners)
        records.push_back(record_in(owner, call.read_bytes(call.read<std::size_t>())));
    generation = call.read_generation();
    return records;
}

void RedisStore::restore_owners(std::vector<OwnerRecord> records) {
    constexpr std::size_t pairs_in_batch = 5000;
    while (!records.empty()) {
        Call call(*this, "restore_owners");
        for (std::size_t pairs = 0; !records.empty() && pairs < pairs_in_batch; records.pop_back()) {
            pairs += records.back().pairs.size() + 20;  // a key takes about as long as that many pairs
            call.add_key(name_of_owner(records.back().owner));
            call.write(value_of_record(std::move(records.back())));
        }
        call.run();
    }
}

Generation RedisStore::probe_generation(const Generation& seen, bool is_refilling) {
    Call call(*this, "probe_generation");
    call.ask_generation();
    call.write(seen.id, seen.probes, is_refilling);
    call.run();
    return call.read_generation();
}

std::uint64_t RedisStore::forget(const Gained& gained) {
    Call call(*this, "forget");
    call.name_owner(gained.owner);
    call.write(gained.since, gained.among.has_value(), gained.among.value_or(std::vector<Digest>()));
    call.run();
    return call.read<std::uint64_t>();
}

CorrespondentCount RedisStore::count_correspondents(const Gained& gained, Duration memory) {
    Call call(*this, "count_correspondents");
    call.name_owner(gained.owner);
    call.write(secret_in_redis(gained.owner), CorrespondentLimits{memory}, gained.since);
    call.run();
    return {call.read<std::uint64_t>(), call.read<std::uint64_t>(),
            TimePoint(std::chrono::seconds(call.read<std::int64_t>()))};
}

void RedisStore::add(const std::vector<PastCharge>& charges) {
    run_now_or_later(calls_for_each("add", charges, [](Call& call, const PastCharge& past) {
        call.write(past.period, past.charge.at, past.charge.precision, past.charge.amounts, past.charge.values);
        return past.charge.counter;
    }));
}

void RedisStore::check_room() {
    Call call(*this, "probe");
    call.add_key(key_prefix_ + "probe");
    call.run();
}

void RedisStore::probe() {
    redis_.follow_topology();
    try {
        check_room();
    } catch (const RedisFull&) {
        finish_failed_calls();
        throw;
    }
    finish_failed_calls();
}

}  // namespace mailweir
