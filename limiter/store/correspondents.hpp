// An owner's correspondents are the addresses that its mail has been let out to. The counter store keeps them, so that
// one atomic step can tell who is known, apply the limits that depend on it, and learn from the mail that passes.
//
// Both stores keep 12 bytes for a pair: 40 bits of the address's digest, hashed again under a secret of that owner's
// own; the second of the last mail; and in 24 bits how many seconds earlier the first was, up to 194 days.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <boost/endian/arithmetic.hpp>

#include "common/base/time.hpp"
#include "limiter/model/digest.hpp"

namespace mailweir {

struct CorrespondentLimits {
    Duration memory = std::chrono::days(180);
    std::uint32_t max_per_key = 10'000;  // past it, the sixteenth with the oldest last mail is dropped
    bool operator==(const CorrespondentLimits&) const = default;
};

struct Contact {
    Digest address = 0;
    TimePoint at;
};

// One correspondent, as it is stored.
struct CorrespondentPair {
    boost::endian::little_uint40_t hash;
    boost::endian::little_uint32_t last;
    boost::endian::little_uint24_t age;

    [[nodiscard]] std::int64_t first() const { return std::int64_t{last} - age; }
    [[nodiscard]] bool has_lapsed(Duration memory, TimePoint now) const;
    // Returns whether the pair has changed.
    bool note_mail(std::int64_t second, Duration memory);

    bool operator==(const CorrespondentPair&) const = default;
};

// All of one owner's correspondents, as they pass between Redis and a node's copy of it.
struct OwnerRecord {
    std::string owner;
    HashKey secret{};
    Duration memory{};
    std::vector<CorrespondentPair> pairs;  // in any order
};

// Returns the secret that a new owner gets in Redis. Every node works out the same one, so their copies can be merged.
inline HashKey secret_in_redis(const std::string& owner) {
    return hash_key_from("correspondents of " + owner);
}

// The addresses that mail of an owner has left for.
struct OwnerContacts {
    std::string owner;
    CorrespondentLimits limits;
    std::vector<Contact> contacts;
};

// Selects the correspondents that an owner has gained since a time, to the second.
struct CorrespondentFilter {
    std::string owner;
    TimePoint since;
    std::optional<std::vector<Digest>> among;  // if set, only these
};

struct CorrespondentCount {
    std::uint64_t known = 0;
    std::uint64_t gained = 0;  // of those, since the time in question
    TimePoint earliest;        // when the first of them was gained
};

struct OwnerPage {
    std::vector<std::string> owners;
    std::uint64_t next = 0;  // 0 at the end
};

}  // namespace mailweir
