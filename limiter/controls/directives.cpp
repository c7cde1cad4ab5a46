#include "limiter/controls/directives.hpp"

#include <algorithm>
#include <utility>

#include <boost/describe/enum_to_string.hpp>

#include "common/mail/address.hpp"

namespace mailweir {
namespace {

// Returns what an override's record tells of the key's permanent override.
PermanentOverride permanent_part_of(const Directive& override) {
    if (override.until) return override.beneath.value_or(PermanentOverride());
    return {override.since(), override.in_force, override.limits, override.scope};
}

// The limits that the temporary override does not name stay as the permanent one has them.
void lay_over(Directive& temporary, const PermanentOverride& permanent) {
    temporary.beneath = permanent;
    if (!permanent.in_force || temporary.limits.lifts_all()) return;
    for (const auto& [id, amount] : permanent.limits.all())
        if (!temporary.limits.find(id)) temporary.limits.set(id, amount);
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

// The values of a key alone have no login, and so are never spared.
bool spares(const Directive& directive, const ValueOfField& value_of) {
    if (directive.scope.is_whole_site()) return false;
    const std::string login = value_of({KeyField::Kind::user});
    return !login.empty() && !directive.scope.has_domain(std::string(domain_of(login)));
}

// A second freeze never holds less than the first.
void keep_reach(Directive& freeze, const Directive& first) {
    if (first.scope.is_whole_site()) freeze.scope = {};
    if (!freeze.scope.is_whole_site())
        freeze.scope.domains.insert(first.scope.domains.begin(), first.scope.domains.end());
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
                     .is_broad = is_broad,
                     .first_given = beneath->changed,
                     .scope = beneath->scope};
}

std::string Directive::name() const {
    const std::string lead = std::string(boost::describe::enum_to_string(kind, "")) + ':';
    return kind == Kind::freeze || counter.rule.empty() ? lead + counter.key : lead + counter.rule + ':' + counter.key;
}

KeyPattern Directive::pattern(const AddressOptions& options) const {
    if ((kind == Kind::freeze && !counter.rule.empty()) || kind == Kind::back_off)
        return KeyPattern::of_key(counter.key);
    try {
        return KeyPattern::parse(counter.key, {.tag_separators = "",
                                               .ipv6_prefix = options.ipv6_prefix,
                                               .ipv4_network = options.ipv4_network,
                                               .ipv6_network = options.ipv6_network});
    } catch (const BadValue&) {
        return KeyPattern::of_key(counter.key);  // a reset of all keys has no text, and a thaw may be of any key
    }
}

bool Directive::may_be_forgotten(TimePoint now) const {
    if (beneath && beneath->in_force) return false;
    const TimePoint ended = until.value_or(in_force ? now : changed);
    return now - ended > std::chrono::days(kind == Kind::reset || kind == Kind::back_off ? 1 : 90);
}

Directives::Ordered Directives::order(Directive directive, TimePoint now) {
    std::unique_lock lock(mutex_);
    Stored& stored = by_name_[directive.name()];
    Directive& current = stored.directive;
    if (directive.kind == Directive::Kind::freeze && directive.in_force && current.in_force) {
        // A rule's freeze over a scope's is a new incident, with evidence of its own.
        if (directive.pattern().text() == current.pattern().text() &&
            (current.scope.is_whole_site() || !directive.evidence))
            continue_incident(directive, current, now);
        keep_reach(directive, current);
    }
    if (directive.kind == Directive::Kind::override && directive.until) lay_over(directive, permanent_part_of(current));
    if (auto permanent = current.uncovered(); permanent && !directive.in_force) directive = std::move(*permanent);
    // One tick is left free for the record that other nodes make when a temporary override ends.
    directive.changed = std::max(now, current.changed + Duration(current.beneath ? 2 : 1));
    Ordered ordered{directive, current.in_force};
    current = std::move(directive);
    note_change(stored);
    publish(std::move(lock));
    return ordered;
}

void Directives::merge(const std::vector<Directive>& others) {
    std::unique_lock lock(mutex_);
    const std::uint64_t before = edition_;
    for (const Directive& other : others) {
        Stored& stored = by_name_[other.name()];
        Directive& current = stored.directive;
        if (other.changed > current.changed) {
            const Directive older = std::exchange(current, other);
            adopt_permanent_part(current, older);
            note_change(stored);
        } else if (adopt_permanent_part(current, other)) {
            note_change(stored);
        }
    }
    if (edition_ != before) publish(std::move(lock));
}

void Directives::end_lapsed(TimePoint now) {
    std::unique_lock lock(mutex_);
    const std::uint64_t before = edition_;
    for (auto named = by_name_.begin(); named != by_name_.end();) {
        Stored& stored = named->second;
        Directive& directive = stored.directive;
        if (!directive.in_force && directive.may_be_forgotten(now)) {
            by_edition_.erase(stored.edition);
            named = by_name_.erase(named);
            continue;
        }
        ++named;
        if (!directive.until || *directive.until > now) continue;
        if (auto permanent = directive.uncovered()) {
            directive = std::move(*permanent);
            note_change(stored);
        } else if (std::exchange(directive.in_force, false)) {
            note_change(stored);
        }
    }
    if (edition_ != before) publish(std::move(lock));
}

void Directives::shift(Duration step) {
    std::unique_lock lock(mutex_);
    const std::uint64_t before = edition_;
    for (auto& [name, stored] : by_name_) {
        Directive& directive = stored.directive;
        if (directive.until) *directive.until += step;
        if (directive.began) *directive.began += step;
        if (directive.until || directive.began) note_change(stored);
    }
    if (edition_ != before) publish(std::move(lock));
}

void Directives::note_change(Stored& stored) {
    const Directive& directive = stored.directive;
    by_edition_.erase(stored.edition);
    stored.edition = ++edition_;
    by_edition_.emplace(stored.edition, &directive);
    switch (directive.kind) {
    case Directive::Kind::freeze: index_freeze(stored); break;
    case Directive::Kind::override: overrides_changed_ = true; break;
    case Directive::Kind::back_off:
        if (std::exchange(stored.is_counted_back_off, directive.in_force)) --back_offs_;
        if (directive.in_force) ++back_offs_;
        break;
    case Directive::Kind::approval:
        approvals_.erase(directive.name());
        if (directive.in_force) approvals_[directive.name()] = {directive.pattern(), &directive};
        break;
    case Directive::Kind::reset: break;
    }
}

// KeyPatterns cannot remove a pattern, so an ended freeze leaves a gap until the next rebuild.
void Directives::index_freeze(Stored& stored) {
    if (const auto place = std::exchange(stored.place, std::nullopt)) {
        freezes_[place->first].directives[place->second] = nullptr;
        --freezes_in_force_;
        ++ended_freezes_;
    }
    if (!stored.directive.in_force) return;
    KeyPattern pattern = stored.directive.pattern();
    auto table = std::ranges::find(freezes_, pattern.per(), &Table::per);
    if (table == freezes_.end()) table = freezes_.insert(table, {pattern.per()});
    // A pattern that returns takes its old position, as KeyPatterns finds only the first of two that are equal.
    std::size_t position = table->directives.size();
    if (const auto old = table->patterns.position_of(pattern); old && table->directives[*old] == nullptr) {
        position = *old;
        --ended_freezes_;
    } else {
        table->patterns.add(std::move(pattern));
        table->directives.emplace_back();
    }
    table->directives[position] = &stored.directive;
    stored.place = {static_cast<std::size_t>(table - freezes_.begin()), position};
    ++freezes_in_force_;
}

void Directives::rebuild_freezes() {
    freezes_.clear();
    freezes_in_force_ = ended_freezes_ = 0;
    for (auto& [name, stored] : by_name_)
        if (std::exchange(stored.place, std::nullopt)) index_freeze(stored);
}

// Overrides are indexed in the order of their names, so that all nodes choose the same of two equally specific ones.
void Directives::rebuild_overrides() {
    overrides_.clear();
    limited_.clear();
    const std::string lead = Directive{.kind = Directive::Kind::override}.name();
    for (auto named = by_name_.lower_bound(lead); named != by_name_.end() && named->first.starts_with(lead); ++named) {
        const Directive& directive = named->second.directive;
        if (!directive.in_force) continue;
        for (const Metric metric : all_metrics)
            if (directive.limits[metric] != unlimited) limited_.insert(metric);
        Table& table = overrides_[directive.counter.rule];
        table.patterns.add(directive.pattern());
        table.directives.push_back(&directive);
    }
}

void Directives::publish(std::unique_lock<std::shared_mutex> lock) {
    if (ended_freezes_ > freezes_in_force_) rebuild_freezes();
    if (std::exchange(overrides_changed_, false)) rebuild_overrides();
    has_overrides_ = !overrides_.empty();
    has_freezes_ = freezes_in_force_ > 0;
    has_approvals_ = !approvals_.empty();
    lock.unlock();
    if (on_change_) on_change_();
}

std::vector<Directive> Directives::all() const {
    const std::shared_lock lock(mutex_);
    std::vector<Directive> directives;
    directives.reserve(by_name_.size());
    for (const auto& [name, stored] : by_name_) directives.push_back(stored.directive);
    return directives;
}

Directives::Changes Directives::changes_since(std::uint64_t edition) const {
    const std::shared_lock lock(mutex_);
    Changes changes{.edition = edition_};
    for (auto change = by_edition_.upper_bound(edition); change != by_edition_.end(); ++change)
        changes.directives.push_back(*change->second);
    return changes;
}

std::optional<Directive> Directives::find(const Directive& like) const {
    const std::string name = like.name();
    const std::shared_lock lock(mutex_);
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? std::nullopt : std::optional(found->second.directive);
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
        if (!named->second.directive.in_force) continue;
        Directive directive = named->second.directive;
        if (directive.kind == Directive::Kind::back_off) directive.counter.key = key_as_typed(directive.counter.key);
        if (!visit(named->first, std::move(directive))) return;
    }
}

TimePoint Directives::thawed_at(const std::string& key) const {
    const auto freeze = find({.counter = {"", key_as_typed(key)}});
    return !freeze || freeze->in_force ? TimePoint() : freeze->changed;
}

bool Directives::is_in_force(const Directive& like) const {
    const auto found = find(like);
    return found && found->in_force;
}

std::optional<LimitSet> Directives::override_for(const CounterId& counter, const Per& per,
                                                 const ValueOfField& value_of) const {
    if (!has_overrides_) return std::nullopt;
    const std::shared_lock lock(mutex_);
    const auto table = overrides_.find(counter.rule);
    if (table == overrides_.end()) return std::nullopt;
    const auto found = table->second.patterns.most_specific(counter.key, per, value_of);
    if (!found || spares(*table->second.directives[*found], value_of)) return std::nullopt;
    return table->second.directives[*found]->limits;
}

bool Directives::any_limits(Metric metric) const {
    if (!has_overrides_) return false;
    const std::shared_lock lock(mutex_);
    return limited_.contains(metric);
}

std::optional<Directive> Directives::back_off_of(const CounterId& counter) const {
    return find({Directive::Kind::back_off, counter});
}

std::vector<KeyPattern> Directives::approvals_of(const Message& message, TimePoint arrived,
                                                 const AddressOptions& options) const {
    std::vector<KeyPattern> keys;
    if (!has_approvals_) return keys;
    const std::shared_lock lock(mutex_);
    for (const auto& [name, approval] : approvals_) {
        const auto& [key, directive] = approval;
        if (arrived > directive->arrived_by) continue;
        const Origin origin(message, options);
        const ValueOfField value_of = [&](const KeyField& field) { return origin.value_of(field, ""); };
        if (key.matches(key.per(), value_of) && !spares(*directive, value_of)) keys.push_back(key);
    }
    return keys;
}

void Directives::visit_freezes(const ValueOfField& value_of,
                               const std::function<void(const std::string& key, const Directive&)>& visit) const {
    const std::shared_lock lock(mutex_);
    for (const Table& table : freezes_)
        if (const auto key = key_of(table.per, value_of))
            for (const std::size_t at : table.patterns.all(*key, table.per, value_of))
                if (table.directives[at] != nullptr && !spares(*table.directives[at], value_of))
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
            if (field.is_from_header() && std::ranges::any_of(table.directives, std::identity()))
                names.emplace(field.header_name());
    return names;
}

}  // namespace mailweir
