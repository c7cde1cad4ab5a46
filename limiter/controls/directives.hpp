// What has been ordered at run time and outranks the config: frozen keys, and other limits for a key.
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
    // A reset is never in force. It only tells the other nodes to ask anew about mail that waits.
    enum class Kind : std::uint8_t { freeze, override, reset };
    BOOST_DESCRIBE_NESTED_ENUM(Kind, freeze, override, reset)

    Kind kind = Kind::freeze;
    CounterId counter;      // a freeze is of the key alone; its rule, if any, is the one that asked for it
    TimePoint changed;      // of two with one name, the later wins
    bool in_force = false;  // one that has ended is kept for a while, so that a node that was away learns of it
    std::optional<TimePoint> until;
    Amounts limits;  // 0 where the rule's stays

    [[nodiscard]] std::string name() const;
    [[nodiscard]] bool may_be_forgotten(TimePoint now) const;
};
BOOST_DESCRIBE_STRUCT(Directive, (), (kind, counter, changed, in_force, until, limits))

// Every method may be called from any thread.
class Directives {
public:
    // `on_change` is called after each change, and what it throws is passed on.
    explicit Directives(std::function<void()> on_change = {}) : on_change_(std::move(on_change)) {}

    // Returns whether it replaces one that was in force.
    bool order(Directive directive, TimePoint now);
    // Takes those that are later than ours.
    void merge(const std::vector<Directive>& others);
    void end_lapsed(TimePoint now);

    [[nodiscard]] std::vector<Directive> all() const;
    // Grows with each change.
    [[nodiscard]] std::uint64_t edition() const { return edition_; }

    [[nodiscard]] Amounts limits_for(const CounterId& counter, Amounts configured) const;
    // Whether an override that is in force does.
    [[nodiscard]] bool any_limits(Metric metric) const;
    [[nodiscard]] bool has_freezes() const { return has_freezes_; }
    [[nodiscard]] bool is_frozen(const std::string& key) const;
    [[nodiscard]] std::vector<std::string> frozen_keys_of(const Message& message, const AddressOptions& options) const;
    // The headers that frozen keys are made of.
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
    // So that mail takes no lock while there is nothing to find.
    std::atomic<bool> has_freezes_ = false;
    std::atomic<bool> has_overrides_ = false;
};

}  // namespace mailweir
