// Milter is the running milter service. It owns the rules and the counters, writes the spool, and serves both the MTA
// and its own control socket until it is destroyed.
#pragma once

#include "common/base/steady_time.hpp"
#include "common/control/reload_request.hpp"
#include "common/storage/state_dir.hpp"
#include "limiter/service/correspondent_command_handler.hpp"
#include "limiter/service/key_command_handler.hpp"
#include "milter/protocol/listener.hpp"
#include "milter/service/counter_backend.hpp"
#include "milter/service/settings.hpp"
#include "milter/session/activity_book.hpp"
#include "milter/session/transaction.hpp"
#include "nodes/node_service.hpp"
#include "sources/sources.hpp"

namespace mailweir {

class Milter {
public:
    // Starts serving at once. A process can have only one Milter. `reload` answers the control socket's request of that
    // name, and is expected to call configure().
    Milter(const StateDir& state, const ListenerSettings& listener, const StoreSettings& store, MilterSettings settings,
           const ReloadHandler& reload);
    Milter(const Milter&) = delete;
    Milter& operator=(const Milter&) = delete;
    // Lets the messages under way end, and saves the counters.
    ~Milter();

    // Applies new settings, and returns warnings about them. It may be called from any thread.
    std::vector<std::string> configure(MilterSettings settings);

    [[nodiscard]] bool has_failed() const { return listener_->has_failed(); }

private:
    SlowControlHandlers command_handlers();
    void join_site(const StateDir& state, const StoreSettings& store);
    void configure_providers(const MilterSettings& settings);
    ProvidersFound find_providers(const FindProviders& request);
    void follow_clock();
    void refresh_geoip();
    RuleReport report(const AskRuleReport& request);
    void send_report_if_due();
    std::string why_no_room(const Message& message, const std::vector<HeldRecipients>& held);
    MilterStatus status();

    Log log_{"milter"};
    File lock_;
    std::string node_;
    CounterBackend counters_;
    Clock clock_;  // dates held mail, so it must be the clock that the schedule uses
    ProviderCache providers_;
    Limiter limiter_;
    KeyCommandHandler commands_{
        limiter_, [this] { return counters_.now(); },
        [this](const Message& message, const std::vector<HeldRecipients>& held) { return why_no_room(message, held); }};
    CorrespondentCommandHandler correspondent_commands_{limiter_, [this] { return counters_.now(); }};
    std::mutex command_mutex_;
    SpoolWriter spool_;
    Notifier notifier_;
    PassedLog passed_;
    CoverageBook coverage_;
    NoticeTriggers notices_{
        counters_.store(), limiter_.key_users(), notifier_, passed_, log_, [this](HistoryEvent event) {
            history_.note(std::move(event));
        }};
    Sources sources_;
    HistoryWriter history_;
    Feedback feedback_;
    MilterStats stats_;
    ActivityBook activity_;
    std::mutex mutex_;  // for the thresholds
    StatusThresholds thresholds_;
    SteadyTime steady_;
    bool clock_was_set_ = false;
    TestMailWatch test_mail_;
    MilterServices services_;
    std::future<void> reporting_;         // reading the history must not hold up the answers on releases
    std::optional<NodeService> site_;     // with Redis
    std::optional<EventLoop> announcer_;  // likewise: it waits for the other nodes' evidence for a freeze
    EventLoop loop_{log_};
    std::unique_ptr<Listener> listener_;
};

}  // namespace mailweir
