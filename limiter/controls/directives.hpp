// A directive is an order, given at run time, that outranks the config: it freezes keys, approves their waiting mail,
// overrides their limits, resets their counters, or backs a key off from a provider that throttles. Directives is the
// set of them that one node knows.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <shared_mutex>
#include <string>
#include <utility>
#include <vector>

#include "limiter/controls/freeze_evidence.hpp"
#include "limiter/model/key_pattern.hpp"
#include "limiter/model/limits.hpp"
#include "limiter/model/scope.hpp"
#include "limiter/store/counter_store.hpp"

namespace mailweir {

// The override without an end that a temporary one lies over, and that returns when the temporary one ends.
struct PermanentOverride {
    TimePoint changed;      // as a Directive's; the epoch if the key has never had one
    bool in_force = false;  // its end is kept too, so that a node that has missed the end cannot bring it back
    LimitSet limits;
    Scope scope;
};
BOOST_DESCRIBE_STRUCT(PermanentOverride, (), (changed, in_force, limits, scope))

struct Directive {
    // A reset is never in force. It only makes the other nodes check their waiting mail again.
    enum class Kind : std::uint8_t { freeze, override, reset, back_off, approval };
    BOOST_DESCRIBE_NESTED_ENUM(Kind, freeze, override, reset, back_off, approval)

    Kind kind = Kind::freeze;
    // Its key is the text of a KeyPattern, or "" for a reset of all keys. A freeze applies under all rules, and names a
    // rule only if that rule caused it.
    CounterId counter;
    TimePoint changed;      // of two directives with the same name(), the one that was changed later wins
    bool in_force = false;  // an ended directive is kept for a while, so that a node that was down learns of the end
    std::optional<TimePoint> until;
    LimitSet limits;        // those that an override replaces
    bool is_broad = false;  // it may be for more than one counter of a rule
    // Of a freeze: when the incident may have begun; and if a rule caused it, the owner of that mail. A reset that has
    // `began` also disowns the peaks since then.
    std::optional<TimePoint> began;
    std::string owner;
    std::optional<FreezeEvidence> evidence;
    // Of a back-off: the thousandths of its limits that the key has. `began` is then the time of the last cut.
    std::uint32_t per_mille = 0;
    // When it was first given, if `changed` has moved on since: a key was frozen again, or an override has returned.
    std::optional<TimePoint> first_given;
    std::optional<PermanentOverride> beneath;  // of a temporary override
    std::optional<TimePoint> arrived_by;       // of an approval: it is for the key's mail that had come by then
    // Any login can use a sender's address. So an order that a scope gives for a sender spares other domains' logins.
    Scope scope;

    [[nodiscard]] TimePoint since() const { return first_given.value_or(changed); }
    // Returns the permanent override that this one lies over, if there is one.
    [[nodiscard]] std::optional<Directive> uncovered() const;
    [[nodiscard]] std::string name() const;
    // The options only tell whether a network is one key. A stored directive must have passed migrated() first.
    [[nodiscard]] KeyPattern pattern(const AddressOptions& options = neutral_options()) const;
    [[nodiscard]] bool may_be_forgotten(TimePoint now) const;
};
BOOST_DESCRIBE_STRUCT(Directive, (),
                      (kind, counter, changed, in_force, until, limits, is_broad, began, owner, evidence, per_mille,
                       first_given, beneath, arrived_by, scope))

// The keys of a message that are frozen, each with the time of the latest freeze that covers it.
using Freezes = std::map<std::string, TimePoint>;

// Every method may be called from any thread.
class Directives {
public:
    // `on_change` is called after each change, and what it throws is passed on.
    explicit Directives(std::function<void()> on_change = {}) : on_change_(std::move(on_change)) {}

    struct Ordered {
        Directive directive;  // as it is stored
        bool was_in_force = false;
    };

    // Stores the directive as changed now. A second freeze continues the first. A temporary override lies over a
    // permanent one, and an order to end it brings that one back.
    Ordered order(Directive directive, TimePoint now);
    // Takes over each directive that is new, or was changed later than ours of the same name.
    void merge(const std::vector<Directive>& others);
    // Ends the directives whose `until` has come, or puts back what they lay over. Forgets those that ended long ago.
    void end_lapsed(TimePoint now);
    // The clock has been set forward by this much. Directives still last as long as they would have. Each node does
    // this for itself, so it is no change that the others must learn of.
    void shift(Duration step);

    [[nodiscard]] std::vector<Directive> all() const;
    struct Changes {
        std::vector<Directive> directives;  // as they are now, each once
        std::uint64_t edition = 0;          // to be passed to the next call
    };
    // Returns what has changed after that edition, at a cost that depends only on the number of changes.
    [[nodiscard]] Changes changes_since(std::uint64_t edition) const;
    // Returns the directive of the same name, whether it is in force or not.
    [[nodiscard]] std::optional<Directive> find(const Directive& like) const;
    // Returns those that are in force, with their keys as they must be typed.
    [[nodiscard]] std::vector<Directive> in_force() const;
    // Visits those likewise, from the first whose name is past `after`, until `visit` returns false.
    void visit_in_force(const std::string& after,
                        const std::function<bool(const std::string& name, Directive)>& visit) const;
    // Returns a number that grows with each change.
    [[nodiscard]] std::uint64_t edition() const { return edition_; }

    // Returns the limits of the most specific override. `value_of` gives the values that the key is made of.
    [[nodiscard]] std::optional<LimitSet> override_for(const CounterId& counter, const Per& per,
                                                       const ValueOfField& value_of) const;
    // Whether any override that is in force sets a limit on this metric.
    [[nodiscard]] bool any_limits(Metric metric) const;
    // Returns the counter's back-off, also if that has ended lately.
    [[nodiscard]] std::optional<Directive> back_off_of(const CounterId& counter) const;
    // How many are in force.
    [[nodiscard]] std::size_t back_offs() const { return back_offs_; }

    // Returns the approved keys of a message that has arrived at this time. Their own limits are not for it.
    [[nodiscard]] std::vector<KeyPattern> approvals_of(const Message& message, TimePoint arrived,
                                                       const AddressOptions& options) const;

    [[nodiscard]] bool has_freezes() const { return has_freezes_; }
    [[nodiscard]] Freezes freezes_of(const Message& message, const AddressOptions& options) const;
    // Returns the freezes that cover all mail of the key, such as that of its domain.
    [[nodiscard]] std::vector<Directive> freezes_over(const std::string& key) const;
    // Returns when a freeze of this very key last ended, or the epoch.
    [[nodiscard]] TimePoint thawed_at(const std::string& key) const;
    // Whether a directive of the same name is in force.
    [[nodiscard]] bool is_in_force(const Directive& like) const;
    // Returns the names of the headers that are part of a frozen key.
    [[nodiscard]] std::set<std::string> header_names() const;

private:
    // Directives that are in force, to be found by their patterns.
    struct Table {
        Per per;  // of freezes
        KeyPatterns patterns;
        std::vector<const Directive*> directives;  // null where a freeze has ended or been replaced
    };

    struct Stored {
        Directive directive;
        std::uint64_t edition = 0;  // that its last change made
        // Of a freeze that is in force: its table in `freezes_`, and its position there.
        std::optional<std::pair<std::size_t, std::size_t>> place;
        bool is_counted_back_off = false;
    };

    // Call this for each directive that has changed, and then publish().
    void note_change(Stored& stored);
    void index_freeze(Stored& stored);
    void rebuild_freezes();
    void rebuild_overrides();

    void visit_freezes(const ValueOfField& value_of,
                       const std::function<void(const std::string& key, const Directive&)>& visit) const;
    void publish(std::unique_lock<std::shared_mutex> lock);

    std::function<void()> on_change_;
    mutable std::shared_mutex mutex_;
    std::map<std::string, Stored> by_name_;
    std::map<std::uint64_t, const Directive*> by_edition_;
    std::size_t freezes_in_force_ = 0;
    std::size_t ended_freezes_ = 0;  // that still have a position in `freezes_`
    bool overrides_changed_ = false;
    std::vector<Table> freezes_;              // one for each kind of key
    std::map<std::string, Table> overrides_;  // by rule
    std::set<Metric> limited_;
    std::map<std::string, std::pair<KeyPattern, const Directive*>> approvals_;  // in force, by name
    std::atomic<std::uint64_t> edition_ = 0;
    // These let mail skip the lock in the usual case that no directive is in force.
    std::atomic<bool> has_freezes_ = false;
    std::atomic<bool> has_overrides_ = false;
    std::atomic<bool> has_approvals_ = false;
    std::atomic<std::size_t> back_offs_ = 0;
};

}  // namespace mailweir
