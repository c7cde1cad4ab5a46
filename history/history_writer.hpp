// A HistoryWriter takes events at once, and writes them within a second on a thread of its own. It also keeps history
// and audit to their size and age. Mail never waits for it: if the disk is too slow or full, events are dropped, and
// the log says so. Every method may be called from any thread.
#pragma once

#include <future>
#include <mutex>
#include <span>

#include "common/base/steady_time.hpp"
#include "common/net/event_loop.hpp"
#include "common/storage/state_dir.hpp"
#include "history/event_file.hpp"
#include "history/history_event.hpp"
#include "history/rule_report.hpp"

namespace mailweir {

// What a node's history can tell.
struct HistoryState {
    std::string trouble;  // why events are being lost, or ""
    Duration max_age{};
    std::optional<Duration> passed_max_age;  // if mail that passes is kept
    bool has_outcomes = false;
};
BOOST_DESCRIBE_STRUCT(HistoryState, (), (trouble, max_age, passed_max_age, has_outcomes))

// Has the process write the events that it has.
struct FlushHistory {
    static constexpr std::string_view name = "flush_history";
    using Reply = HistoryState;
};
BOOST_DESCRIBE_STRUCT(FlushHistory, (), ())

class HistoryWriter {
public:
    HistoryWriter(StateDir state, Log log, const HistorySettings& settings, const AddressOptions& addresses);
    HistoryWriter(const HistoryWriter&) = delete;
    HistoryWriter& operator=(const HistoryWriter&) = delete;
    ~HistoryWriter();

    void configure(const HistorySettings& settings, const AddressOptions& addresses);
    void note(HistoryEvent event);
    // The answer to FlushHistory, packed.
    std::future<std::string> flush();
    // It reads the file on the caller's thread, and may take seconds.
    RuleReport report(const Rules& rules, const AskRuleReport& request);
    // Why the history or the audit cannot be written, or "".
    [[nodiscard]] std::string trouble() const;

private:
    void write();
    void write_to(std::optional<EventFile>& file, const Path& path, std::span<const HistoryEvent> events,
                  const Retention& retention, const AddressOptions& addresses);
    // A clock that is set forward by mistake must not age the records, so they go by the time since the start too.
    [[nodiscard]] TimePoint time_to_prune_by() const { return std::min(system_now(), steady_.now()); }
    void prune_audit();

    StateDir state_;
    Log log_;
    SteadyTime steady_;
    mutable std::mutex mutex_;  // for the next eight
    HistorySettings settings_;
    AddressOptions addresses_;
    std::vector<HistoryEvent> waiting_;
    std::vector<HistoryEvent> waiting_passed_;
    std::size_t waiting_recipients_ = 0;
    bool has_dropped_ = false;
    std::string trouble_;
    std::string audit_trouble_;
    std::optional<EventFile> file_;
    std::optional<EventFile> passed_file_;
    EventLoop loop_{log_};
};

}  // namespace mailweir
