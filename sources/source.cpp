#include "sources/source.hpp"

#include <malloc.h>

#include "common/storage/record.hpp"
#include "sources/copy.hpp"
#include "sources/readers/readers.hpp"

namespace mailweir {

Source::Source(SourceSettings settings, Path copy, std::shared_ptr<const Rules> rules)
    : settings_(std::move(settings)), copy_(std::move(copy)) {
    try {
        if (auto kept = load_source_copy(copy_)) {
            packed_ = std::move(kept->packed);
            read_at_ = kept->read_at;
        }
    } catch (const std::runtime_error& error) {
        set_trouble(error.what());
    }
    use_for(std::move(rules));
}

Source::~Source() {
    stopping_ = true;
    loop_.stop();
}

void Source::start(std::function<void(bool, const SourceStatus&)> after_read, bool reads_at_once) {
    after_read_ = std::move(after_read);
    loop_.set_alarm(reads_at_once ? Duration() : settings_.refresh, [this] { read_and_tell(false); });
    loop_.start();
}

void Source::stop() {
    stopping_ = true;
    const std::scoped_lock wait_for_a_write(binding_work_);
}

void Source::use_for(std::shared_ptr<const Rules> rules) {
    const std::scoped_lock lock(binding_work_);
    rules_ = std::move(rules);
    const auto current = binding();
    if (packed_.empty() || (current && current->suits(*rules_))) return;
    set_binding(std::make_shared<Binding>(settings_.name, unpack<SourceTable>(packed_), *rules_));
}

bool Source::read(Duration limit, bool takes_empty) {
    try {
        return take(read_in_child(settings_, limit, stopping_), takes_empty);
    } catch (const std::runtime_error& error) {
        if (!stopping_) set_trouble(error.what());
        return false;
    }
}

bool Source::take(std::string packed, bool takes_empty) {
    const std::scoped_lock lock(binding_work_);
    if (stopping_) return false;
    if (std::exchange(retired_, nullptr)) static_cast<void>(::malloc_trim(0));
    const auto current = binding();
    const bool changes = packed != packed_;
    const auto fresh =
        changes ? std::make_shared<const Binding>(settings_.name, unpack<SourceTable>(packed), *rules_) : current;
    if (!fresh->trouble.empty()) throw BadValue(fresh->trouble);
    if (fresh->is_empty() && current && !current->is_empty() && !takes_empty && !settings_.allow_empty)
        throw BadValue("it is suddenly empty, or all its limits are; if that is meant, run: mailweir source refresh " +
                       settings_.name + " --allow-empty");

    // The table is good even if its copy cannot be saved.
    std::string trouble;
    try {
        if (changes || !is_saved_) save_source_copy(copy_, packed);
        std::filesystem::last_write_time(copy_, std::filesystem::file_time_type::clock::now());
    } catch (const std::system_error& error) {
        trouble = std::string("it is in force, but will not outlast a restart: ") + error.what();
    }
    is_saved_ = trouble.empty();
    if (changes) {
        packed_ = std::move(packed);
        set_binding(fresh);
    }
    set_trouble(trouble);
    const std::scoped_lock short_lock(mutex_);
    read_at_ = system_now();
    return changes;
}

void Source::set_binding(std::shared_ptr<const Binding> binding) {
    constexpr std::size_t max_logged = 10;
    log_.info("source_read",
              {{"source", settings_.name}, {"rows", binding->good_rows}, {"bad_rows", binding->bad_rows.size()}});
    for (const BadRow& row : std::span(binding->bad_rows).first(std::min(binding->bad_rows.size(), max_logged)))
        log_.warning("source_bad_row", {{"source", settings_.name}, {"row", row.number}, {"reason", row.reason}});
    const std::scoped_lock lock(mutex_);
    std::swap(retired_, binding_);
    std::swap(binding_, binding);
}

void Source::set_trouble(const std::string& trouble) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(trouble_, trouble) == trouble) return;
    log_.write(trouble.empty() ? LogLevel::info : LogLevel::warning, trouble.empty() ? "source_up" : "source_down",
               {{"source", settings_.name}, {"reason", trouble}});
}

void Source::read_and_tell(bool takes_empty) {
    const bool changed = read(settings_.timeout, takes_empty);
    const SourceStatus now = status();
    const Duration retry = std::min<Duration>(settings_.refresh, std::chrono::seconds(30));
    loop_.set_alarm(now.trouble.empty() ? settings_.refresh : retry, [this] { read_and_tell(false); });
    if (!stopping_) after_read_(changed, now);
}

std::future<std::string> Source::refresh(bool takes_empty) {
    return loop_.post_for_reply([this, takes_empty] {
        read_and_tell(takes_empty);
        return pack(status());
    });
}

std::shared_ptr<const Binding> Source::binding() const {
    const std::scoped_lock lock(mutex_);
    return binding_;
}

SourceStatus Source::status() const {
    constexpr std::size_t max_named = 100;
    const std::scoped_lock lock(mutex_);
    SourceStatus status{settings_.name, settings_.kind, settings_.location, read_at_, trouble_};
    if (!binding_) return status;
    if (status.trouble.empty()) status.trouble = binding_->trouble;
    status.rows = binding_->good_rows;
    status.bad_rows = binding_->bad_rows.size();
    const auto named = std::span(binding_->bad_rows).first(std::min(binding_->bad_rows.size(), max_named));
    status.first_bad_rows.assign(named.begin(), named.end());
    status.ignored_columns = binding_->ignored_columns;
    if (status.rows > 0) status.empty_columns = binding_->empty_columns;
    return status;
}

}  // namespace mailweir
