// A directive is an order, given at run time, that outranks the config: it freezes a key, overrides a key's limits, or
// resets its counters. Directives is the set of them that one node knows.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <shared_mutex>
#include <string>
#include <vector>

#include "limiter/model/key.hpp"
#include "limiter/store/counter_store.hpp"

namespace mailweir {

struct Directive {
    // A reset is never in force. It only makes the other nodes check their waiting mail again.
    enum class Kind : std::uint8_t { freeze, override, reset };
    BOOST_DESCRIBE_NESTED_ENUM(Kind, freeze, override, reset)

    Kind kind = Kind::freeze;
    CounterId counter;      // a freeze applies to the key under all rules, and names a rule only if that rule caused it
    TimePoint changed;      // of two directives with the same name(), the one that was changed later wins
    bool in_force = false;  // an ended directive is kept for a while, so that a node that was down learns of the end
    std::optional<TimePoint> until;
    Amounts limits;  // an override's limits; 0 leaves the rule's limit as it is

    [[nodiscard]] std::string name() const;
    [[nodiscard]] bool may_be_forgotten(TimePoint now) const;
};
BOOST_DESCRIBE_STRUCT(Directive, (), (kind, counter, changed, in_force, until, limits))

// Every method may be called from any thread.
class Directives {
public:
    // `on_change` is called after each change, and what it throws is passed on.
    explicit Directives(std::function<void()> on_change = {}) : on_change_(std::move(on_change)) {}

    // Stores the directive as changed now. Returns whether it replaces one that was in force.
    bool order(Directive directive, TimePoint now);
    // Takes over each directive that is new, or was changed later than ours of the same name.
    void merge(const std::vector<Directive>& others);
    // Ends the directives whose `until` has come, and forgets those that ended long ago.
    void end_lapsed(TimePoint now);

    [[nodiscard]] std::vector<Directive> all() const;
    // Returns a number that grows with each change.
    [[nodiscard]] std::uint64_t edition() const { return edition_; }

    [[nodiscard]] Amounts limits_for(const CounterId& counter, Amounts configured) const;
    // Whether any override that is in force sets a limit on this metric.
    [[nodiscard]] bool any_limits(Metric metric) const;
    [[nodiscard]] bool has_freezes() const { return has_freezes_; }
    [[nodiscard]] bool is_frozen(const std::string& key) const { return frozen_since(key).has_value(); }
    // When the key was last frozen, if it is frozen now.
    [[nodiscard]] std::optional<TimePoint> frozen_since(const std::string& key) const;
    [[nodiscard]] std::vector<std::string> frozen_keys_of(const Message& message, const AddressOptions& options) const;
    // Returns the names of the headers that are part of a frozen key.
    [[nodiscard]] std::set<std::string> header_names() const;

private:
    [[nodiscard]] const Directive* in_force(const Directive& like) const;
    void publish(std::unique_lock<std::shared_mutex> lock);

    std::function<void()> on_change_;
    mutable std::shared_mutex mutex_;
    std::map<std::string, Directive> by_name_;
    std::vector<Per> frozen_kinds_;
    std::set<Metric> limited_;
    std::atomic<std::uint64_t> edition_ = 0;
    // These let mail skip the lock in the usual case that no directive is in force.
    std::atomic<bool> has_freezes_ = false;
    std::atomic<bool> has_overrides_ = false;
};

}  // namespace mailweir
