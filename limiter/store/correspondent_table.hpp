// A CorrespondentTable is one shard of the correspondents in a MemoryStore. It has no lock of its own.
// redis/correspondents.lua must give the same answers.
//
// An owner's packed record holds the length of its name, the name, how long its pairs are remembered, its secret, and
// its pairs, as correspondents.hpp describes them, little-endian and in the order of their hashes.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "limiter/store/correspondents.hpp"

namespace mailweir {

class CorrespondentTable {
public:
    // Has the table hash addresses as Redis does, so that it can hold a copy of Redis's pairs. Call it first.
    void hash_as_redis() { hashes_as_redis_ = true; }

    [[nodiscard]] bool knows(const std::string& owner, Digest address, Duration memory, TimePoint now) const;
    void learn(const OwnerContacts& learnt, TimePoint now);
    std::uint64_t forget(const CorrespondentFilter& gained, TimePoint now);
    [[nodiscard]] CorrespondentCount count(const CorrespondentFilter& gained, Duration memory, TimePoint now) const;

    // Returns the owners' records, without the pairs that have lapsed.
    [[nodiscard]] std::vector<OwnerRecord> records(TimePoint now) const;
    // Replaces an owner's pairs by those that Redis had at that time. Pairs of later mail are kept.
    void adopt(OwnerRecord record, TimePoint as_of);
    // Moves the times of all pairs by `step`, but not past `now`.
    void shift(Duration step, TimePoint now);

    // Drops the pairs that have lapsed, and the owners that have none.
    void forget_idle(TimePoint now);
    // Drops the sixteenth of the owners that have the fewest pairs, and returns how many that is.
    std::size_t evict_smallest();

    [[nodiscard]] std::size_t size() const { return owners_.size(); }
    [[nodiscard]] std::vector<std::string> owners() const;

    // Returns the packed records, each after its length. They then count as unchanged.
    std::string take_records(bool changed_only);
    // Throws BadValue.
    void restore(const std::string& owner, std::string_view rest_of_record);

private:
    using Pair = CorrespondentPair;

    struct Owner {
        HashKey secret{};
        std::vector<Pair> pairs;
        Duration memory{};
        bool changed = false;

        // Returns the number of pairs if there is none with this hash.
        [[nodiscard]] std::size_t place_of(std::uint64_t hash) const;
        void drop_lapsed(TimePoint now);
        void add(const std::vector<Pair>& sorted, std::size_t most);
    };

    [[nodiscard]] std::uint64_t hash_of(const Owner& owner, Digest address) const;

    bool hashes_as_redis_ = false;
    std::unordered_map<std::string, Owner> owners_;
    bool changed_ = false;
};

}  // namespace mailweir
