#include "sources/sources.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "common/storage/record.hpp"
#include "sources/readers/readers.hpp"

namespace mailweir {

Sources::~Sources() {
    List ended;  // their threads may be waiting for the lock
    const std::scoped_lock lock(applying_, mutex_);
    ended.swap(sources_);
    rules_.reset();
}

Sources::List Sources::list() const {
    const std::scoped_lock lock(mutex_);
    return sources_;
}

std::shared_ptr<Source> Sources::source_for(const SourceSettings& settings, const List& earlier) {
    const Duration patience = std::min<Duration>(settings.timeout, std::chrono::seconds(5));
    const bool is_file = settings.kind == SourceKind::file;
    const auto old =
        std::ranges::find(earlier, settings.name, [](const auto& source) { return source->settings().name; });
    if (old != earlier.end() && (*old)->settings() == settings) {
        (*old)->use_for(rules_);
        if (is_file) (*old)->read(patience);
        return *old;
    }
    if (old != earlier.end()) (*old)->stop();
    auto source = std::make_shared<Source>(settings, copies_ / settings.name, rules_);
    const bool reads_first = is_file || is_configured_ || !source->binding();
    if (reads_first) source->read(patience);
    const auto after_read = [this](bool changed, const SourceStatus& status) {
        if (!status.trouble.empty()) on_trouble_(status);
        if (!changed) return;
        const std::scoped_lock lock(applying_);
        if (rules_) apply(RuleChange::sources);
    };
    source->start(after_read, !reads_first || !source->status().trouble.empty());
    return source;
}

std::vector<std::string> Sources::configure(const std::vector<SourceSettings>& settings, Rules rules) {
    List earlier;  // those that end do so after the lock, which their threads may be waiting for
    const std::scoped_lock lock(applying_);
    earlier = list();
    rules_ = std::make_shared<const Rules>(std::move(rules));
    List now;
    for (const SourceSettings& one : settings) now.push_back(source_for(one, earlier));
    {
        const std::scoped_lock short_lock(mutex_);
        sources_ = now;
    }
    is_configured_ = true;
    std::vector<std::string> warnings = apply(RuleChange::config);
    for (const SourceStatus& status : statuses())
        if (!status.trouble.empty()) warnings.push_back(fmt::format("source {}: {}", status.name, status.trouble));
    return warnings;
}

std::vector<std::string> Sources::apply(RuleChange change) {
    Rules rules = *rules_;
    for (const auto& source : sources_)
        if (const auto binding = source->binding()) binding->give_to(rules);
    if (sources_.empty()) rules_.reset();  // nothing else could change them, and their lists may be large
    return apply_(std::move(rules), change);
}

std::vector<SourceStatus> Sources::statuses() const {
    const std::scoped_lock lock(mutex_);
    std::vector<SourceStatus> all;
    all.reserve(sources_.size());
    for (const auto& source : sources_) all.push_back(source->status());
    return all;
}

std::future<std::string> Sources::refresh(const RefreshSource& request) const {
    const std::scoped_lock lock(mutex_);
    for (const auto& source : sources_)
        if (equal_ignoring_case(source->settings().name, request.source)) return source->refresh(request.takes_empty);
    throw Failure(EX_USAGE, "the running milter has no source named " + in_quotes(request.source));
}

void read_sources_once(const std::vector<SourceSettings>& settings, Rules& rules) {
    const std::atomic<bool> never = false;
    for (const SourceSettings& source : settings) {
        try {
            const Binding binding(source.name, unpack<SourceTable>(read_in_child(source, source.timeout, never)),
                                  rules);
            if (!binding.trouble.empty()) throw BadValue(binding.trouble);
            binding.give_to(rules);
        } catch (const BadValue& error) {
            throw Failure(EX_UNAVAILABLE, fmt::format("source {}: {}", source.name, error.what()));
        }
    }
}

}  // namespace mailweir
