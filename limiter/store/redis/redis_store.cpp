#include "limiter/store/redis/redis_store.hpp"

#include <span>

#include <fmt/format.h>

#include "common/base/hash.hpp"
#include "common/base/losses.hpp"
#include "common/base/random.hpp"
#include "common/base/text.hpp"
#include "limiter/store/redis/counter_script.hpp"
#include "limiter/store/redis/script_call.hpp"
#include "limiter/store/value_window.hpp"

namespace mailweir {

namespace {

// Reads a counter's value as load_counter() in counter.lua does.
CounterReadings::OfCounter reading_of(std::string_view value, const WindowShape& shape, TimePoint now) {
    constexpr std::size_t head_size = 6 * sizeof(double);
    constexpr std::size_t row_size = 5 * sizeof(double);
    const auto number = [&](std::size_t place) {
        const auto* bytes = reinterpret_cast<const unsigned char*>(value.substr(place * sizeof(double)).data());
        return static_cast<std::uint64_t>(std::bit_cast<double>(boost::endian::load_little_u64(bytes)));
    };
    const auto duration = [&](std::size_t place) { return Duration(static_cast<Duration::rep>(number(place))); };
    CounterReadings::OfCounter reading;
    if (value.size() < head_size) return reading;
    const bool continues = shape.continues(duration(0));
    std::uint64_t flags = number(5);
    value.remove_prefix(head_size);
    for (; flags > 0 && value.size() >= row_size; --flags, value.remove_prefix(row_size))
        reading.flagged = reading.flagged || TimePoint(duration(1)) > now;
    for (; continues && value.size() >= row_size; value.remove_prefix(row_size)) {
        const TimePoint last(duration(0));
        const bool is_clock_set_back = last > now + std::chrono::minutes(1);
        if (is_clock_set_back && shape.boundary) return {.flagged = reading.flagged};
        if (shape.lapse_of(last) > now)
            reading.window.append({is_clock_set_back ? now : last, {number(1), number(2), number(3), number(4)}});
    }
    return reading;
}

// Returns how many recipients each claim is charged for if all of them pass.
SmallVector<std::uint32_t> recipients_if_all_pass(const StoreRequest& request) {
    SmallVector<std::uint32_t> recipients;
    for (const Claim& claim : request.claims) recipients.push_back(claim.counts_all() ? claim.recipients : 0);
    for (const ClaimGroup& group : request.groups)
        for (const std::uint32_t claim : group.claims)
            if (!request.claims[claim].counts_all()) recipients[claim] += group.recipients;
    return recipients;
}

// Whether all_fit.lua would give the right answer, should the counters have room.
bool suits_short_cut(const StoreRequest& request, const SmallVector<std::uint32_t>& recipients) {
    const auto is_stopped = [](const ClaimGroup& group) {
        return group.is_held(false) || group.refused_for.strangers || group.is_answered;
    };
    return request.charge && !request.queued && request.owner.empty() && std::ranges::count(recipients, 0U) == 0 &&
           std::ranges::none_of(
               request.claims,
               [](const Claim& claim) { return claim.paid || claim.window.boundary || claim.happened; }) &&
           std::ranges::none_of(request.claims, &Claim::needs_groups) &&
           std::ranges::none_of(request.groups, is_stopped);
}

}  // namespace

TimePoint RedisStore::Call::run() {
    static const RedisScript script{std::string(counter_script), RedisScript::Keys::declared};
    Numbers head;
    head.write(store_.clock_ ? store_.clock_() : TimePoint(), too_late_, store_.node_, serial_, value_keys_.size(),
               owner_keys_.size() / 2, has_generation_);
    head.bytes += numbers_.bytes;
    RedisCommand arguments{operation_, head.bytes};
    if (groups_if_all_pass_) arguments.emplace_back(groups_if_all_pass_->bytes);

    if (!std::exchange(has_all_keys_, true)) {
        std::ranges::copy(value_keys_, std::back_inserter(keys_));
        std::ranges::copy(owner_keys_, std::back_inserter(keys_));
        if (has_generation_) add_key(store_.key_prefix_ + "generation");
        if (serial_ != 0) add_key(record_key_);
    }
    RedisReply reply = store_.redis_.run(script, keys_, arguments);
    items_ = std::move(reply.items);
    reply_ = std::move(items_.empty() ? reply.text : items_.front().text);
    position_ = 0;
    const TimePoint now(Duration(read<std::int64_t>()));
    store_.clock_lead_ = now - store_.steady_.now();
    return now;
}

RedisStore::RedisStore(RedisClient& redis, std::string_view prefix, std::string_view node, Clock clock)
    : redis_(redis),
      key_prefix_(redis_key_prefix(prefix)),
      node_(hash64(node) >> 12U),  // 52 bits, so that a double holds it exactly
      clock_(std::move(clock)),
      record_prefix_(fmt::format("{}call:{}:", key_prefix_, random_token(12))) {}

RedisStore::~RedisStore() {
    unfinished_.clear();  // while the members that a call's end touches are still there
}

std::string RedisStore::prefix_of(Format format) const {
    std::string prefix = key_prefix_;
    prefix.at(prefix.size() - 2) = static_cast<char>(format);
    return prefix;
}

std::string RedisStore::name_of(const CounterId& counter, Format format) const {
    constexpr std::size_t max_length = 200;
    return fmt::format("{}counter:{}:{}", prefix_of(format), counter.rule,
                       with_percent_escapes(shortened_by_hash(counter.key, max_length)));
}

CounterReadings RedisStore::read(const std::vector<CounterQuery>& queries, Generation& generation) {
    Call call(*this, "read");
    call.write(std::ranges::count_if(queries, &CounterQuery::value_limit));
    for (std::size_t i = 0; i < queries.size(); ++i) {
        const auto& [counter, window, value_limit, lists_values] = queries[i];
        call.add_counter(counter, value_limit != 0);
        if (value_limit != 0)
            call.write(i, window.stored_period(), window.date_of_charge(TimePoint()), value_limit, lists_values);
    }
    call.ask_generation();
    CounterReadings readings{.now = call.run()};
    if (call.texts().size() != queries.size()) throw RedisError("the reply from Redis is cut short");
    readings.counters.reserve(queries.size());
    for (std::size_t i = 0; i < queries.size(); ++i) {
        auto& reading =
            readings.counters.emplace_back(reading_of(call.texts()[i].text, queries[i].window, readings.now));
        if (queries[i].value_limit == 0) continue;
        reading.window = {};
        reading.values = call.read<std::uint64_t>();
        if (const TimePoint obstacle(Duration(call.read<std::int64_t>())); obstacle != TimePoint())
            reading.room_at = queries[i].window.lapse_of(obstacle);
        if (!queries[i].lists_values) continue;
        std::vector<Window::Slot> slots(reading.values);
        for (Window::Slot& slot : slots) {
            slot.last = TimePoint(Duration(call.read<std::int64_t>()));
            slot.amounts = {.count = call.read<std::uint64_t>(), .recipients = 1, .total_size = call.read<Digest>()};
        }
        put_value_slots(reading.window, slots);
    }
    generation = call.read_generation();
    return readings;
}

CounterReadings RedisStore::read(const std::vector<CounterQuery>& queries) {
    Generation generation;
    return read(queries, generation);
}

StoreOutcome RedisStore::apply(const StoreRequest& request, Generation* generation) {
    std::list<Call> calls;
    Call& call = calls.emplace_back(*this, "apply");
    call.write(request.size, request.charge, request.arrived.value_or(TimePoint()), request.queued,
               request.groups.size());
    const SmallVector<std::uint32_t> recipients = recipients_if_all_pass(request);
    for (std::size_t i = 0; i < request.claims.size(); ++i) {
        const Claim& claim = request.claims[i];
        call.add_counter(claim.counter, claim.is_distinct);
        call.write(claim.window.stored_period(), claim.window.precision, claim.limits, static_cast<int>(claim.role),
                   recipients[i], claim.dry_run, claim.paid, claim.has_turn, claim.whom, claim.is_distinct,
                   Call::fixed_date_of(claim), claim.in_line_since.value_or(request.arrived.value_or(TimePoint())));
    }
    if (!request.owner.empty()) {
        call.add_owner(request.owner);
        call.write(secret_in_redis(request.owner), request.memory, request.learns);
    }
    for (const ClaimGroup& group : request.groups) {
        call.write(group.recipients, group.address, group.held ? everybody : group.held_for, group.refused_for,
                   group.is_answered, group.claims.size());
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

// Cuts the operation into batches, since Redis does nothing else while a script runs. `write` adds an item
// to a call.
template <class Item, class Write>
std::list<RedisStore::Call> RedisStore::calls_for_each(std::string_view operation, const std::vector<Item>& items,
                                                       Write write) {
    constexpr std::size_t batch = 200;
    std::list<Call> calls;
    for (std::size_t i = 0; i < items.size(); ++i) {
        if (i % batch == 0) calls.emplace_back(*this, operation);
        write(calls.back(), items[i]);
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
        call.add_counter(charge.counter, !charge.values.empty());
    }));
}

void RedisStore::raise(const std::vector<PastCharge>& peaks) {
    const auto write = [](Call& call, const PastCharge& past) {
        call.write(past.period, past.charge.at, past.charge.precision, past.charge.amounts);
        call.add_counter(past.charge.counter, false);
    };
    for (Call& call : calls_for_each("raise", peaks, write)) call.run();
}

void RedisStore::refund_later(const std::vector<Charge>& charges) {
    constexpr std::size_t max_kept = 100'000;
    const std::scoped_lock lock(mutex_);
    if (later_refunds_.size() >= max_kept)
        return note_loss("some mail that did not leave stays counted", "Redis is down for too long");
    later_refunds_.insert(later_refunds_.end(), charges.begin(), charges.end());
}

void RedisStore::renew_backlog_flags(const std::vector<CounterId>& counters) {
    const auto write = [](Call& call, const CounterId& counter) { call.add_counter(counter, false); };
    for (Call& call : calls_for_each("renew_backlog_flags", counters, write)) call.run();
}

void RedisStore::clear_backlog_flags(const std::vector<DrainedCounter>& ends) {
    const auto write = [](Call& call, const DrainedCounter& end) {
        call.write(end.newest);
        call.add_counter(end.counter, false);
    };
    for (Call& call : calls_for_each("clear_backlog_flags", ends, write)) call.run();
}

void RedisStore::reset(const std::vector<CounterId>& counters) {
    const auto write = [](Call& call, const CounterId& counter) { call.add_counter(counter, true); };
    for (Call& call : calls_for_each("reset", counters, write)) call.run();
}

std::vector<std::string> RedisStore::scan_names(std::string_view lead, std::uint64_t& cursor) {
    // SCAN is wrapped in a script with a key so that it reaches the right node of a cluster.
    static const RedisScript script{"return redis.call('SCAN', ARGV[1], 'MATCH', KEYS[1] .. '*', 'COUNT', 2000)"};
    const std::string start = prefix_of(Format::any) + std::string(lead);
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

Generation RedisStore::probe_generation(const Generation& seen, bool is_refilling) {
    Call call(*this, "probe_generation");
    call.ask_generation();
    call.write(seen.id, seen.probes, is_refilling);
    call.run();
    return call.read_generation();
}

void RedisStore::add(const std::vector<PastCharge>& charges) {
    run_now_or_later(calls_for_each("add", charges, [](Call& call, const PastCharge& past) {
        call.write(past.period, past.charge.at, past.charge.precision, past.charge.amounts, past.charge.values);
        call.add_counter(past.charge.counter, !past.charge.values.empty());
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
