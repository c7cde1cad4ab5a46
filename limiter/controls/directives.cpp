#include "limiter/controls/directives.hpp"

#include <algorithm>
#include <utility>

#include <boost/describe/enum_to_string.hpp>

namespace mailweir {
namespace {

// Returns what an override's record tells of the key's permanent override.
PermanentOverride permanent_part_of(const Directive& override) {
    if (override.until) return override.beneath.value_or(PermanentOverride());
    return {override.since(), override.in_force, override.limits, override.distinct, override.failures};
}

// The limits that the temporary override does not name stay as the permanent one has them.
void lay_over(Directive& temporary, const PermanentOverride& permanent) {
    temporary.beneath = permanent;
    if (!permanent.in_force) return;
    for (const Metric metric : all_metrics)
        if (temporary.limits[metric] == 0) temporary.limits[metric] = permanent.limits[metric];
    temporary.distinct.insert(permanent.distinct.begin(), permanent.distinct.end());
    temporary.failures.insert(permanent.failures.begin(), permanent.failures.end());
}

// A temporary override may have been set on a node that had yet to learn of a change to the permanent one. Returns
// whether the older record has such a change.
bool adopt_permanent_part(Directive& newer, const Directive& older) {
    if (!newer.beneath) return false;
    const PermanentOverride permanent = permanent_part_of(older);
    if (permanent.changed <= newer.beneath->changed) return false;
    lay_over(newer, permanent);
    newer.first_given = newer.since();
    newer.changed += Duration(1);
    return true;
}

void continue_incident(Directive& freeze, const Directive& first, TimePoint now) {
    freeze.counter.rule = first.counter.rule;
    freeze.first_given = first.since();
    // A freeze of version 0.1 has no `began`, and its incident is dated back from the freeze itself.
    if (freeze.began) *freeze.began -= now - first.since();
    if (first.began) freeze.began = first.began;
    freeze.owner = first.owner;
    freeze.evidence = first.evidence;
}

}  // namespace

std::optional<Directive> Directive::uncovered() const {
    if (!beneath || !beneath->in_force) return std::nullopt;
    // Each node makes the same record by itself. It is only just newer than this one, so any later order beats it.
    return Directive{.kind = kind,
                     .counter = counter,
                     .changed = changed + Duration(1),
                     .in_force = true,
                     .limits = beneath->limits,
                     .distinct = beneath->distinct,
                     .failures = beneath->failures,
                     .is_broad = is_broad,
                     .first_given = beneath->changed};
}

std::string Directive::name() const {
    const std::string lead = std::string(boost::describe::enum_to_string(kind, "")) + ':';
    return kind == Kind::freeze || counter.rule.empty() ? lead + counter.key : lead + counter.rule + ':' + counter.key;
}

// Version 0.1 stored plain keys, without backslashes. A sender may have chosen one that a rule froze.
KeyPattern Directive::pattern(const AddressOptions& options) const {
    if ((kind == Kind::freeze && !counter.rule.empty()) || kind == Kind::back_off)
        return KeyPattern::of_key(counter.key);
    try {
        const KeyPattern read = KeyPattern::parse(counter.key, {.tag_separators = "",
                                                                .ipv6_prefix = options.ipv6_prefix,
                                                                .ipv4_network = options.ipv4_network,
                                                                .ipv6_network = options.ipv6_network});
        // The key is normal already, and a second pass could take more of an SRS address for its stamps.
        const bool is_changed = counter.key.find('\\') == std::string::npos &&
                                read.key().value_or(counter.key) != counter.key &&
                                std::ranges::any_of(read.per(), &KeyField::is_address);
        return is_changed ? KeyPattern::of_key(counter.key) : read;
    } catch (const BadValue&) {
        return KeyPattern::of_key(counter.key);
    }
}

bool Directive::may_be_forgotten(TimePoint now) const {
    if (beneath && beneath->in_force) return false;
    const TimePoint ended = until.value_or(in_force ? now : changed);
    return now - ended > std::chrono::days(kind == Kind::reset || kind == Kind::back_off ? 1 : 90);
}

Directives::Ordered Directives::order(Directive directive, TimePoint now) {
    std::unique_lock lock(mutex_);
    Directive& current = by_name_[directive.name()];
    if (directive.kind == Directive::Kind::freeze && directive.in_force && current.in_force &&
        directive.pattern().text() == current.pattern().text())
        continue_incident(directive, current, now);
    if (directive.kind == Directive::Kind::override && directive.until) lay_over(directive, permanent_part_of(current));
    if (auto permanent = current.uncovered(); permanent && !directive.in_force) directive = std::move(*permanent);
    // One tick is left free for the record that other nodes make when a temporary override ends.
    directive.changed = std::max(now, current.changed + Duration(current.beneath ? 2 : 1));
    Ordered ordered{directive, current.in_force};
    current = std::move(directive);
    publish(std::move(lock));
    return ordered;
}

void Directives::merge(const std::vector<Directive>& others) {
    std::unique_lock lock(mutex_);
    bool changed = false;
    for (const Directive& other : others) {
        Directive& current = by_name_[other.name()];
        if (other.changed > current.changed) {
            const Directive older = std::exchange(current, other);
            adopt_permanent_part(current, older);
            changed = true;
        } else if (adopt_permanent_part(current, other)) {
            changed = true;
        }
    }
    if (changed) publish(std::move(lock));
}

void Directives::end_lapsed(TimePoint now) {
    std::unique_lock lock(mutex_);
    bool changed = false;
    std::erase_if(by_name_,
                  [&](const auto& named) { return !named.second.in_force && named.second.may_be_forgotten(now); });
    for (auto& [name, directive] : by_name_) {
        if (!directive.until || *directive.until > now) continue;
        if (auto permanent = directive.uncovered()) {
            directive = std::move(*permanent);
            changed = true;
        } else if (std::exchange(directive.in_force, false)) {
            changed = true;
        }
    }
    if (changed) publish(std::move(lock));
}

void Directives::shift(Duration step) {
    std::unique_lock lock(mutex_);
    if (by_name_.empty()) return;
    for (auto& [name, directive] : by_name_)
        for (std::optional<TimePoint>* time : {&directive.until, &directive.began})
            if (*time) **time += step;
    publish(std::move(lock));
}

void Directives::publish(std::unique_lock<std::shared_mutex> lock) {
    freezes_.clear();
    overrides_.clear();
    limited_.clear();
    std::size_t back_offs = 0;
    for (const auto& [name, directive] : by_name_) {
        if (!directive.in_force) continue;
        if (directive.kind == Directive::Kind::back_off) {
            ++back_offs;
            continue;
        }
        for (const Metric metric : all_metrics)
            if (directive.limits[metric] != 0 && directive.limits[metric] != unlimited) limited_.insert(metric);
        KeyPattern pattern = directive.pattern();
        const bool is_freeze = directive.kind == Directive::Kind::freeze;
        auto of_kind = std::ranges::find(freezes_, pattern.per(), &Table::per);
        if (is_freeze && of_kind == freezes_.end()) of_kind = freezes_.insert(of_kind, {pattern.per()});
        Table& table = is_freeze ? *of_kind : overrides_[directive.counter.rule];
        table.patterns.add(std::move(pattern));
        table.directives.push_back(&directive);
    }
    back_offs_ = back_offs;
    has_overrides_ = !overrides_.empty();
    has_freezes_ = !freezes_.empty();
    ++edition_;
    lock.unlock();
    if (on_change_) on_change_();
}

std::vector<Directive> Directives::all() const {
    const std::shared_lock lock(mutex_);
    std::vector<Directive> directives;
    directives.reserve(by_name_.size());
    for (const auto& [name, directive] : by_name_) directives.push_back(directive);
    return directives;
}

std::vector<Directive> Directives::in_force() const {
    std::vector<Directive> directives;
    visit_in_force("", [&](const std::string&, Directive directive) {
        directives.push_back(std::move(directive));
        return true;
    });
    return directives;
}

void Directives::visit_in_force(const std::string& after,
                                const std::function<bool(const std::string& name, Directive)>& visit) const {
    const std::shared_lock lock(mutex_);
    for (auto named = by_name_.upper_bound(after); named != by_name_.end(); ++named) {
        if (!named->second.in_force) continue;
        Directive directive = named->second;
        directive.counter.key = directive.pattern().text();
        if (!visit(named->first, std::move(directive))) return;
    }
}

TimePoint Directives::thawed_at(const std::string& key) const {
    const std::string name = Directive{.counter = {"", key_as_typed(key)}}.name();
    const std::shared_lock lock(mutex_);
    const auto found = by_name_.find(name);
    return found == by_name_.end() || found->second.in_force ? TimePoint() : found->second.changed;
}

bool Directives::is_in_force(const Directive& like) const {
    const std::shared_lock lock(mutex_);
    const auto found = by_name_.find(like.name());
    return found != by_name_.end() && found->second.in_force;
}

std::optional<Limits> Directives::override_for(const CounterId& counter, const Per& per,
                                               const ValueOfField& value_of) const {
    if (!has_overrides_) return std::nullopt;
    const std::shared_lock lock(mutex_);
    const auto table = overrides_.find(counter.rule);
    if (table == overrides_.end()) return std::nullopt;
    const auto found = table->second.patterns.most_specific(counter.key, per, value_of);
    if (!found) return std::nullopt;
    const Directive& override = *table->second.directives[*found];
    return Limits{override.limits, override.distinct, override.failures};
}

bool Directives::any_limits(Metric metric) const {
    if (!has_overrides_) return false;
    const std::shared_lock lock(mutex_);
    return limited_.contains(metric);
}

std::optional<Directive> Directives::back_off_of(const CounterId& counter) const {
    const std::string name = Directive{Directive::Kind::back_off, counter}.name();
    const std::shared_lock lock(mutex_);
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

void Directives::visit_freezes(const ValueOfField& value_of,
                               const std::function<void(const std::string& key, const Directive&)>& visit) const {
    const std::shared_lock lock(mutex_);
    for (const Table& table : freezes_)
        if (const auto key = key_of(table.per, value_of))
            for (const std::size_t at : table.patterns.all(*key, table.per, value_of))
                visit(*key, *table.directives[at]);
}

Freezes Directives::freezes_of(const Message& message, const AddressOptions& options) const {
    Freezes freezes;
    if (!has_freezes_) return freezes;
    const Origin origin(message, options);
    std::set<std::string> found;  // a glob may match both spellings of a header, and is still one freeze
    const auto add_freezes_of = [&](const Origin& spelling) {
        visit_freezes([&](const KeyField& field) { return spelling.value_of(field, ""); },
                      [&](const std::string& key, const Directive& freeze) {
                          if (found.insert(freeze.name()).second) freezes[key] = std::max(freezes[key], freeze.changed);
                      });
    };
    add_freezes_of(origin);
    if (const auto encoded = origin.with_encoded_headers()) add_freezes_of(*encoded);
    return freezes;
}

std::vector<Directive> Directives::freezes_over(const std::string& key) const {
    std::vector<Directive> freezes;
    if (has_freezes_)
        visit_freezes(values_in(key), [&](const std::string&, const Directive& freeze) { freezes.push_back(freeze); });
    return freezes;
}

std::set<std::string> Directives::header_names() const {
    std::set<std::string> names;
    if (!has_freezes_) return names;
    const std::shared_lock lock(mutex_);
    for (const Table& table : freezes_)
        for (const KeyField& field : table.per)
            if (field.is_from_header()) names.emplace(field.header_name());
    return names;
}

}  // namespace mailweir
