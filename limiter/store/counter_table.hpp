// A CounterTable is one shard of a MemoryStore: a hash table of counters by name, each packed into one block to save
// memory. It has no lock of its own.
#pragma once

#include <memory>

#include <boost/unordered/unordered_flat_set.hpp>

#include "common/base/hash.hpp"
#include "limiter/store/window.hpp"

namespace mailweir {

// A counter, unpacked so that it can be worked on. Its packed record holds the length of the name, the name, the three
// times, the window's sum, and the window's slots.
struct Counter {
    std::string name;
    std::uint64_t hash = 0;  // hash64() of the name; it is not in the record
    Duration period{};
    TimePoint flagged_until;
    TimePoint newest_waiting;
    Window window;

    // Both throw BadValue. The second is for the part of a record after the name.
    void unpack(std::string_view record);
    void unpack_state(Unpacker in);
};

class CounterTable {
public:
    // Fills in the counter of that name and hash. If there is none, it is left blank and the result is false.
    bool load(Counter& counter) const;
    void store(const Counter& counter);

    // Drops the sixteenth that has sent least in its window, where a megabyte weighs as much as a recipient. Of equals,
    // the longest unused go first; then come the first mails of ramps, newest first, and last those that mail waits
    // for. Returns how many were still live.
    std::size_t evict_lightest(TimePoint now);
    // Drops the counters that have nothing left in their window, and no backlog flag.
    void forget_idle(TimePoint now);

    [[nodiscard]] std::size_t size() const { return entries_.size(); }
    [[nodiscard]] std::vector<std::string> names() const;
    // Returns the packed records, each after its length. They then count as unchanged.
    std::string take_records(bool changed_only);

private:
    // The members may be mutable because the set hashes and compares only the name, which never changes.
    struct Entry {
        mutable std::unique_ptr<char[]> bytes;
        mutable std::uint32_t length = 0;
        mutable bool changed = false;

        [[nodiscard]] std::string_view record() const { return {bytes.get(), length}; }
        void assign(const Counter& counter) const;
    };

    struct ByName {
        using is_transparent = void;
        using is_avalanching = void;
        static std::string_view name_in(const Counter& counter) { return counter.name; }
        static std::string_view name_in(const Entry& entry) { return Unpacker{entry.record()}.text(); }
        std::size_t operator()(const Counter& counter) const { return counter.hash; }
        std::size_t operator()(const Entry& entry) const { return hash64(name_in(entry)); }
        bool operator()(const auto& one, const auto& other) const { return name_in(one) == name_in(other); }
    };

    boost::unordered_flat_set<Entry, ByName, ByName> entries_;
    bool changed_ = false;
};

}  // namespace mailweir
