// The Notifier queues notices as mail in the spool and for the webhook. It gives one for each event and key in an
// interval, and counts them in the counter store, so that nodes which share Redis do not repeat each other.
#pragma once

#include <memory>
#include <mutex>

#include "common/storage/state_dir.hpp"
#include "notify/freeze_programs.hpp"
#include "notify/template.hpp"
#include "notify/webhook.hpp"
#include "spool/spool_writer.hpp"

namespace mailweir {

struct NotifySettings {
    std::vector<std::string> to;
    std::string from;  // by default, mailweir at this host
    Duration interval = std::chrono::hours(1);
    std::uint64_t max_per_interval = 100;  // of each event
    std::optional<Duration> report;        // the interval of that event, if it is wanted
    Templates templates = built_in_templates();
    std::string webhook;
    std::string webhook_secret;
    FreezeProgramSettings on_freeze;
    std::string host = "localhost";
};

struct Audience {
    bool postmaster = true;  // and the webhook
    std::string user;        // the user's address, or empty if no user is told
};

// Every method may be called from any thread.
class Notifier {
public:
    Notifier(const StateDir& state, CounterStore& store, SpoolWriter& spool, Clock clock, NotifySettings settings);

    void configure(NotifySettings settings);

    // `compose` is called only if the notice is due. A failure is logged, and does not affect the mail that caused the
    // notice.
    void notify(Event event, const std::string& key, const Audience& audience,
                const std::function<Notice()>& compose) noexcept;
    // Has the rule's on_freeze program run, however many notices there have been. A failure is logged likewise.
    void run_freeze_program(Notice notice) noexcept;
    [[nodiscard]] std::optional<Duration> report_interval() { return current_settings()->report; }
    [[nodiscard]] FreezeProgramStatus freeze_program_status() const { return programs_.status(); }

private:
    std::shared_ptr<const NotifySettings> current_settings();
    [[nodiscard]] Notice completed(Notice notice, Event event, const NotifySettings& settings) const;
    // Charges the notice to its two limits and returns the charges, or returns none if it is not due.
    std::vector<Charge> charge_if_due(const CounterId& topic, Duration interval, const NotifySettings& settings);
    void queue_for(const Audience& audience, Notice notice, const NotifySettings& settings);
    void queue_mail(const Letter& letter, const std::vector<std::string>& to, const Notice& notice,
                    const NotifySettings& settings);

    Log log_{"notify"};
    CounterStore& store_;
    SpoolWriter& spool_;
    Clock clock_;
    Webhook webhook_;
    FreezePrograms programs_;
    std::mutex mutex_;
    std::shared_ptr<const NotifySettings> settings_;
    std::map<CounterId, std::chrono::steady_clock::time_point>
        // Saves asking the store at each refusal.
        quiet_until_;
};

}  // namespace mailweir
