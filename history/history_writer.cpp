#include "history/history_writer.hpp"

#include "common/storage/record.hpp"

namespace mailweir {

HistoryWriter::HistoryWriter(StateDir state, Log log, const HistorySettings& settings, const AddressOptions& addresses)
    : state_(std::move(state)), log_(std::move(log)) {
    configure(settings, addresses);
    loop_.every(std::chrono::minutes(10), [this] {
        write();
        prune_audit();
    });
    loop_.start();
}

HistoryWriter::~HistoryWriter() {
    loop_.stop();
    write();
}

void HistoryWriter::configure(const HistorySettings& settings, const AddressOptions& addresses) {
    const std::scoped_lock lock(mutex_);
    settings_ = settings;
    addresses_ = addresses;
}

void HistoryWriter::note(HistoryEvent event) {
    constexpr std::size_t batch = 1000;
    constexpr std::size_t max_waiting = 20'000;
    // One event can have a thousand recipients, so their number is bounded as well as that of the events.
    constexpr std::size_t recipients_in_batch = 20'000;
    constexpr std::size_t max_waiting_recipients = 500'000;
    const std::scoped_lock lock(mutex_);
    if (!settings_.enabled) return;
    // A flood of mail that passes leaves room for the events of held mail.
    const bool is_passed = event.is_of_passed_mail();
    std::vector<HistoryEvent>& waiting = is_passed ? waiting_passed_ : waiting_;
    const bool is_full =
        waiting.size() == max_waiting || waiting_recipients_ >= max_waiting_recipients / (is_passed ? 2 : 1);
    has_dropped_ = has_dropped_ || is_full;
    if (is_full) return;
    const bool had_few_recipients = waiting_recipients_ < recipients_in_batch;
    waiting_recipients_ += event.recipients.size();
    waiting.push_back(std::move(event));
    const std::size_t all = waiting_.size() + waiting_passed_.size();
    if (all == 1) loop_.post([this] { loop_.set_alarm(std::chrono::seconds(1), [this] { write(); }); });
    if (all == batch || (had_few_recipients && waiting_recipients_ >= recipients_in_batch))
        loop_.post([this] { write(); });
}

std::future<std::string> HistoryWriter::flush() {
    return loop_.post_for_reply([this] {
        write();
        prune_audit();
        const std::scoped_lock lock(mutex_);
        return pack(HistoryState{settings_.enabled ? trouble_ : "[history] is not enabled", settings_.history.max_age,
                                 settings_.keeps_passed ? std::optional(settings_.passed_max_age) : std::nullopt,
                                 settings_.has_outcomes});
    });
}

RuleReport HistoryWriter::report(const Rules& rules, const AskRuleReport& request) {
    std::unique_lock lock(mutex_);
    const HistorySettings settings = settings_;
    lock.unlock();
    return report_on_rules(rules, state_.history(), settings, request);
}

std::string HistoryWriter::trouble() const {
    const std::scoped_lock lock(mutex_);
    return trouble_.empty() ? audit_trouble_ : trouble_;
}

void HistoryWriter::prune_audit() {
    std::unique_lock lock(mutex_);
    const Retention retention = settings_.audit;
    lock.unlock();
    std::string trouble;
    try {
        if (std::filesystem::exists(state_.audit()))
            EventFile(state_.audit(), Database::Sync::on_commit).prune(retention, time_to_prune_by());
    } catch (const std::exception& error) {
        trouble = error.what();
    }
    lock.lock();
    audit_trouble_ = trouble;
}

void HistoryWriter::write_to(std::optional<EventFile>& file, const Path& path, std::span<const HistoryEvent> events,
                             const Retention& retention, const AddressOptions& addresses) {
    if (events.empty() && !std::filesystem::exists(path)) return;
    if (!file || file->has_moved()) file.emplace(path, Database::Sync::on_checkpoint);
    file->transact([&] {
        for (const HistoryEvent& event : events) file->add(event.time, event.terms(addresses), pack(event));
    });
    file->prune(retention, time_to_prune_by());
}

void HistoryWriter::write() {
    std::unique_lock lock(mutex_);
    const std::vector<HistoryEvent> events = std::exchange(waiting_, {});
    const std::vector<HistoryEvent> passed = std::exchange(waiting_passed_, {});
    waiting_recipients_ = 0;
    const HistorySettings settings = settings_;
    const AddressOptions addresses = addresses_;
    std::string trouble = std::exchange(has_dropped_, false) ? "the disk does not keep up" : "";
    lock.unlock();
    try {
        write_to(file_, state_.history(), events, settings.history, addresses);
        write_to(passed_file_, state_.passed_history(), passed, {settings.passed_max_age, settings.history.max_size},
                 addresses);
    } catch (const std::exception& error) {
        file_.reset();
        passed_file_.reset();
        trouble = error.what();
    }
    lock.lock();
    if ((!events.empty() || !passed.empty() || !trouble.empty()) && std::exchange(trouble_, trouble) != trouble &&
        !trouble.empty())
        log_.warning("history_lost", {{"reason", trouble}});
}

}  // namespace mailweir
