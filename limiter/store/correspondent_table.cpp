#include "limiter/store/correspondent_table.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "limiter/store/packing.hpp"

namespace mailweir {
namespace {

std::int64_t whole_seconds(Duration duration) {
    return std::chrono::floor<std::chrono::seconds>(duration).count();
}

std::int64_t second_of(TimePoint time) {
    return whole_seconds(time.time_since_epoch());
}

template <class Item>
std::string_view bytes_in(const Item* items, std::size_t count) {
    return {reinterpret_cast<const char*>(items), count * sizeof(Item)};
}

}  // namespace

bool CorrespondentPair::has_lapsed(Duration memory, TimePoint now) const {
    return std::int64_t{last} + whole_seconds(memory) < second_of(now);
}

// The last mail is noted only now and then, or each message would have its owner's pairs saved again.
bool CorrespondentPair::note_mail(std::int64_t second, Duration memory) {
    constexpr std::int64_t steps_in_memory = 180;
    constexpr std::int64_t greatest_age = (1 << 24) - 1;
    const std::int64_t earliest = std::min(first(), second);
    const bool is_later = second > std::int64_t{last} + whole_seconds(memory) / steps_in_memory;
    if (!is_later && earliest == first()) return false;
    if (is_later) last = static_cast<std::uint32_t>(second);
    age = static_cast<std::uint32_t>(std::min(std::int64_t{last} - earliest, greatest_age));
    return true;
}

std::uint64_t CorrespondentTable::hash_of(const Owner& owner, Digest address) const {
    // Redis's Lua has only SHA-1, and only doubles.
    const boost::endian::little_uint64_t number =
        hashes_as_redis_ ? std::bit_cast<std::uint64_t>(static_cast<double>(address)) : address;
    return (hashes_as_redis_ ? keyed_sha1 : keyed_hash64)(owner.secret, bytes_in(&number, 1)) >> 24U;
}

std::size_t CorrespondentTable::Owner::place_of(std::uint64_t hash) const {
    const auto found = std::ranges::partition_point(pairs, [&](const Pair& pair) { return pair.hash < hash; });
    return found != pairs.end() && found->hash == hash ? static_cast<std::size_t>(found - pairs.begin()) : pairs.size();
}

void CorrespondentTable::Owner::drop_lapsed(TimePoint now) {
    if (std::erase_if(pairs, [&](const Pair& pair) { return pair.has_lapsed(memory, now); }) > 0) pairs.shrink_to_fit();
}

// It grows and evicts by a sixteenth, so that a bulk sender does not pay for either with each message.
void CorrespondentTable::Owner::add(const std::vector<Pair>& sorted, std::size_t most) {
    const std::size_t size = pairs.size() + sorted.size();
    if (size > pairs.capacity()) pairs.reserve(size + size / 16);
    auto unmoved_end = pairs.insert(pairs.end(), sorted.size(), Pair());
    auto moved = pairs.end();
    for (auto pair = sorted.rbegin(); pair != sorted.rend(); ++pair) {
        const auto place =
            std::partition_point(pairs.begin(), unmoved_end, [&](const Pair& old) { return old.hash < pair->hash; });
        moved = std::move_backward(place, std::exchange(unmoved_end, place), moved);
        *--moved = *pair;
    }
    if (pairs.size() <= most) return;

    std::vector<std::pair<std::uint32_t, std::uint64_t>> by_age;
    by_age.reserve(pairs.size());
    for (const Pair& pair : pairs) by_age.emplace_back(pair.last, pair.hash);
    const auto oldest_kept = by_age.end() - static_cast<std::ptrdiff_t>(most - most / 16);
    std::ranges::nth_element(by_age, oldest_kept);
    std::erase_if(pairs,
                  [&](const Pair& pair) { return std::pair(pair.last.value(), pair.hash.value()) < *oldest_kept; });
    pairs.shrink_to_fit();
}

bool CorrespondentTable::knows(const std::string& owner, Digest address, Duration memory, TimePoint now) const {
    const auto found = owners_.find(owner);
    if (found == owners_.end()) return false;
    const Owner& of = found->second;
    const std::size_t place = of.place_of(hash_of(of, address));
    return place < of.pairs.size() && !of.pairs[place].has_lapsed(std::min(memory, of.memory), now);
}

void CorrespondentTable::learn(const OwnerContacts& learnt, TimePoint now) {
    const auto [found, is_new] = owners_.try_emplace(learnt.owner);
    Owner& owner = found->second;
    if (is_new) owner.secret = hashes_as_redis_ ? secret_in_redis(learnt.owner) : random_hash_key();
    if (owner.memory != learnt.limits.memory) {
        owner.drop_lapsed(now);
        owner.memory = learnt.limits.memory;
        owner.changed = true;
    }

    std::map<std::uint64_t, Pair> gained;
    for (const auto& [address, at] : learnt.contacts) {
        const std::int64_t second = second_of(std::min(at, now));
        const Pair fresh{hash_of(owner, address), static_cast<std::uint32_t>(second), 0};
        if (fresh.has_lapsed(owner.memory, now)) continue;
        const std::size_t place = owner.place_of(fresh.hash);
        Pair& pair = place < owner.pairs.size() ? owner.pairs[place] : gained.emplace(fresh.hash, fresh).first->second;
        const bool has_lapsed = pair.has_lapsed(owner.memory, now);
        if (has_lapsed) pair = fresh;
        if (pair.note_mail(second, owner.memory) || has_lapsed) owner.changed = true;
    }
    if (!gained.empty()) {
        std::vector<Pair> sorted;
        sorted.reserve(gained.size());
        for (const auto& [hash, pair] : gained) sorted.push_back(pair);
        owner.add(sorted, learnt.limits.max_per_key);
        owner.changed = true;
    }
    changed_ = changed_ || owner.changed;
}

std::uint64_t CorrespondentTable::forget(const CorrespondentFilter& gained, TimePoint now) {
    const auto found = owners_.find(gained.owner);
    if (found == owners_.end()) return 0;
    Owner& owner = found->second;
    owner.drop_lapsed(now);
    std::set<std::uint64_t> among;
    for (const Digest address : gained.among.value_or(std::vector<Digest>())) among.insert(hash_of(owner, address));
    changed_ = owner.changed = true;
    return std::erase_if(owner.pairs, [&](const Pair& pair) {
        return pair.first() >= second_of(gained.since) && (!gained.among || among.contains(pair.hash));
    });
}

CorrespondentCount CorrespondentTable::count(const CorrespondentFilter& gained, Duration memory, TimePoint now) const {
    CorrespondentCount count{.earliest = TimePoint(std::chrono::seconds(second_of(now)))};
    const auto found = owners_.find(gained.owner);
    if (found == owners_.end()) return count;
    for (const Pair& pair : found->second.pairs) {
        if (pair.has_lapsed(std::min(memory, found->second.memory), now)) continue;
        ++count.known;
        if (pair.first() >= second_of(gained.since)) ++count.gained;
        count.earliest = std::min(count.earliest, TimePoint(std::chrono::seconds(pair.first())));
    }
    return count;
}

std::vector<OwnerRecord> CorrespondentTable::records(TimePoint now) const {
    std::vector<OwnerRecord> all;
    for (const auto& [name, owner] : owners_) {
        OwnerRecord record{name, owner.secret, owner.memory, owner.pairs};
        std::erase_if(record.pairs, [&](const Pair& pair) { return pair.has_lapsed(record.memory, now); });
        if (!record.pairs.empty()) all.push_back(std::move(record));
    }
    return all;
}

void CorrespondentTable::adopt(OwnerRecord record, TimePoint as_of) {
    Owner& own = owners_[record.owner];
    Owner adopted{record.secret, std::move(record.pairs), record.memory};
    if (adopted.pairs.empty()) adopted = {.secret = own.secret, .memory = own.memory};
    if (adopted.secret == own.secret)
        std::ranges::copy_if(own.pairs, std::back_inserter(adopted.pairs),
                             [&](const Pair& pair) { return pair.last >= second_of(as_of); });
    std::ranges::stable_sort(adopted.pairs, {}, &Pair::hash);
    adopted.pairs.erase(std::ranges::unique(adopted.pairs, {}, &Pair::hash).begin(), adopted.pairs.end());
    if (adopted.pairs == own.pairs && adopted.secret == own.secret && adopted.memory == own.memory) return;
    own = std::move(adopted);
    changed_ = own.changed = true;
}

void CorrespondentTable::shift(Duration step, TimePoint now) {
    const std::int64_t seconds = std::chrono::round<std::chrono::seconds>(step).count();
    if (seconds == 0) return;
    for (auto& [name, owner] : owners_) {
        for (Pair& pair : owner.pairs)
            pair.last = static_cast<std::uint32_t>(std::clamp<std::int64_t>(pair.last + seconds, 0, second_of(now)));
        changed_ = owner.changed = true;
    }
}

void CorrespondentTable::forget_idle(TimePoint now) {
    for (auto& [name, owner] : owners_) owner.drop_lapsed(now);
    // The journal must first learn that all was forgotten, or a restart would bring the pairs back.
    std::erase_if(owners_, [](const auto& named) { return named.second.pairs.empty() && !named.second.changed; });
}

std::size_t CorrespondentTable::evict_smallest() {
    std::vector<std::pair<std::size_t, const std::string*>> by_size;
    by_size.reserve(owners_.size());
    for (const auto& [name, owner] : owners_) by_size.emplace_back(owner.pairs.size(), &name);
    const std::size_t evicted = (by_size.size() + 15) / 16;
    std::ranges::nth_element(by_size, by_size.begin() + static_cast<std::ptrdiff_t>(evicted));
    for (std::size_t i = 0; i < evicted; ++i) owners_.erase(owners_.find(*by_size[i].second));
    return evicted;
}

std::vector<std::string> CorrespondentTable::owners() const {
    std::vector<std::string> names;
    for (const auto& [name, owner] : owners_)
        if (!owner.pairs.empty()) names.push_back(name);
    return names;
}

std::string CorrespondentTable::take_records(bool changed_only) {
    std::string records;
    if (!std::exchange(changed_, false) && changed_only) return records;
    for (auto& [name, owner] : owners_) {
        if (!std::exchange(owner.changed, false) && changed_only) continue;
        std::string record(Packed(name.size()).bytes());
        record.append(name).append(Packed(owner.memory).bytes()).append(bytes_in(&owner.secret, 1));
        record.append(bytes_in(owner.pairs.data(), owner.pairs.size()));
        records.append(Packed(record.size()).bytes()).append(record);
    }
    return records;
}

void CorrespondentTable::restore(const std::string& owner, std::string_view rest_of_record) {
    static_assert(sizeof(Pair) == 12 && std::is_trivially_copyable_v<Pair>);
    Unpacker in{rest_of_record};
    Owner restored{.memory = in.duration()};
    if (in.rest.size() < sizeof(HashKey) || (in.rest.size() - sizeof(HashKey)) % sizeof(Pair) != 0) Unpacker::run_out();
    restored.pairs.resize((in.rest.size() - sizeof(HashKey)) / sizeof(Pair));
    in.rest.copy(reinterpret_cast<char*>(restored.secret.data()), sizeof(HashKey));
    in.rest.copy(reinterpret_cast<char*>(restored.pairs.data()), in.rest.size(), sizeof(HashKey));
    owners_[owner] = std::move(restored);
}

}  // namespace mailweir
