// A Tally records what each rule did to each key in a replay. So that memory is bounded, a rule with very many keys
// keeps only the notable ones by name; the others stay in its totals and its spread.
#pragma once

#include <set>
#include <unordered_map>

#include <boost/describe/enum.hpp>

#include "limiter/store/counter_store.hpp"
#include "replay/simulation/distribution.hpp"

namespace mailweir::replay {

enum class Fate : std::uint8_t { refused, held, frozen, expired, queue_full, discarded };
BOOST_DESCRIBE_ENUM(Fate, refused, held, frozen, expired, queue_full, discarded)
inline constexpr std::array all_fates{Fate::refused, Fate::held,       Fate::frozen,
                                      Fate::expired, Fate::queue_full, Fate::discarded};

struct Effects {
    std::array<std::uint64_t, all_fates.size()> messages{};  // by Fate
    std::optional<Duration> longest_wait;                    // of those that were released
    std::optional<TimePoint> first;

    [[nodiscard]] std::uint64_t operator[](Fate fate) const { return messages.at(static_cast<std::size_t>(fate)); }
    [[nodiscard]] std::uint64_t total() const;
};

struct KeyTally {
    Amounts peak;                                      // the most that it sent in one period, limits aside
    std::map<std::string, std::uint64_t> other_peaks;  // by the name of the limit
    bool overridden = false;
    Effects effects;
    std::optional<TimePoint> frozen_at;

    // Returns all its peaks, by names such as "count" and "distinct.network".
    [[nodiscard]] std::map<std::string, std::uint64_t> peaks() const;
};

class RuleTally {
public:
    using NamedKey = std::pair<const std::string, KeyTally>;

    std::uint64_t messages = 0;  // that the rule applied to
    Effects effects;

    KeyTally& key(const std::string& name);
    // Between messages, so that no key of the one in hand is dropped.
    void make_room();

    // Those with the most mail stopped first, and then by their peaks in this metric.
    [[nodiscard]] std::vector<const NamedKey*> ranked(Metric metric) const;
    // Of the peaks of the keys that have the rule's own limits, by the names of KeyTally::peaks().
    [[nodiscard]] std::map<std::string, Distribution> spreads() const;
    [[nodiscard]] std::uint64_t key_count() const { return keys_.size() + dropped_; }
    [[nodiscard]] std::uint64_t affected_key_count() const;
    // If so, one that came back is counted again.
    [[nodiscard]] bool has_dropped_keys() const { return dropped_ > 0; }

private:
    std::unordered_map<std::string, KeyTally> keys_;
    std::map<std::string, Distribution> dropped_peaks_;
    std::uint64_t dropped_ = 0;
    std::uint64_t dropped_affected_ = 0;
};

// Of all rules together.
struct Outcomes {
    std::uint64_t stopped = 0;  // messages that had any Fate
    std::uint64_t recipients_let_out = 0;
    std::uint64_t frozen_keys = 0;
};

class Tally {
public:
    // What has been noted of one message, which counts once however many parts and tries it has.
    using Noted = std::set<std::pair<CounterId, Fate>>;

    RuleTally& rule(const std::string& name) { return rules_[name]; }
    void note(const CounterId& any_counter, Fate fate, TimePoint now, Noted& noted);
    void note_wait(const CounterId& any_counter, Duration wait);
    void note_let_out(std::size_t recipients) { totals_.recipients_let_out += recipients; }
    [[nodiscard]] const Outcomes& totals() const { return totals_; }
    void note_freeze(const CounterId& counter, TimePoint now);
    // For the rule that froze the key.
    void note_frozen_mail(const std::string& key, TimePoint now, Noted& noted);

private:
    Outcomes totals_;
    std::map<std::string, RuleTally> rules_;
    std::map<std::string, std::string> freezers_;  // by key
};

}  // namespace mailweir::replay
