#include "limiter/controls/directives.hpp"

#include <algorithm>
#include <utility>

#include <boost/describe/enum_to_string.hpp>

namespace mailweir {

std::string Directive::name() const {
    const std::string lead = std::string(boost::describe::enum_to_string(kind, "")) + ':';
    return kind == Kind::override ? lead + counter.rule + ':' + counter.key : lead + counter.key;
}

bool Directive::may_be_forgotten(TimePoint now) const {
    const TimePoint ended = until.value_or(in_force ? now : changed);
    return now - ended > std::chrono::days(kind == Kind::reset ? 1 : 90);
}

bool Directives::order(Directive directive, TimePoint now) {
    std::unique_lock lock(mutex_);
    Directive& current = by_name_[directive.name()];
    directive.changed = std::max(now, current.changed + Duration(1));
    const bool was_in_force = std::exchange(current, std::move(directive)).in_force;
    publish(std::move(lock));
    return was_in_force;
}

void Directives::merge(const std::vector<Directive>& others) {
    std::unique_lock lock(mutex_);
    bool changed = false;
    for (const Directive& other : others) {
        Directive& current = by_name_[other.name()];
        if (other.changed <= current.changed) continue;
        current = other;
        changed = true;
    }
    if (changed) publish(std::move(lock));
}

void Directives::end_lapsed(TimePoint now) {
    std::unique_lock lock(mutex_);
    bool changed = false;
    std::erase_if(by_name_,
                  [&](const auto& named) { return !named.second.in_force && named.second.may_be_forgotten(now); });
    for (auto& [name, directive] : by_name_)
        if (directive.until && *directive.until <= now && std::exchange(directive.in_force, false)) changed = true;
    if (changed) publish(std::move(lock));
}

void Directives::publish(std::unique_lock<std::shared_mutex> lock) {
    bool has_overrides = false;
    frozen_kinds_.clear();
    limited_.clear();
    for (const auto& [name, directive] : by_name_) {
        if (!directive.in_force) continue;
        for (const Metric metric : all_metrics)
            if (directive.limits[metric] != 0 && directive.limits[metric] != unlimited) limited_.insert(metric);
        if (directive.kind == Directive::Kind::override)
            has_overrides = true;
        else if (Per per = per_of(directive.counter.key); std::ranges::count(frozen_kinds_, per) == 0)
            frozen_kinds_.push_back(std::move(per));
    }
    has_overrides_ = has_overrides;
    has_freezes_ = !frozen_kinds_.empty();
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

const Directive* Directives::in_force(const Directive& like) const {
    const auto found = by_name_.find(like.name());
    return found != by_name_.end() && found->second.in_force ? &found->second : nullptr;
}

Amounts Directives::limits_for(const CounterId& counter, Amounts configured) const {
    if (!has_overrides_) return configured;
    const std::shared_lock lock(mutex_);
    if (const Directive* override = in_force({Directive::Kind::override, counter}))
        for (const Metric metric : all_metrics)
            if (override->limits[metric] != 0) configured[metric] = override->limits[metric];
    return configured;
}

bool Directives::any_limits(Metric metric) const {
    if (!has_overrides_) return false;
    const std::shared_lock lock(mutex_);
    return limited_.contains(metric);
}

std::optional<TimePoint> Directives::frozen_since(const std::string& key) const {
    const std::shared_lock lock(mutex_);
    const Directive* freeze = in_force({Directive::Kind::freeze, {"", key}});
    return freeze == nullptr ? std::nullopt : std::optional(freeze->changed);
}

std::vector<std::string> Directives::frozen_keys_of(const Message& message, const AddressOptions& options) const {
    std::vector<std::string> keys;
    if (!has_freezes_) return keys;
    const Origin origin(message, options);
    const std::shared_lock lock(mutex_);
    for (const Per& per : frozen_kinds_)
        if (auto key = key_of(per, origin, ""); key && in_force({Directive::Kind::freeze, {"", *key}}) != nullptr)
            keys.push_back(std::move(*key));
    return keys;
}

std::set<std::string> Directives::header_names() const {
    std::set<std::string> names;
    if (!has_freezes_) return names;
    const std::shared_lock lock(mutex_);
    for (const Per& per : frozen_kinds_)
        for (const KeyField& field : per)
            if (field.kind == KeyField::Kind::header) names.insert(field.header);
    return names;
}

}  // namespace mailweir
