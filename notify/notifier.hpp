// Sees to it that each notice is given once, whichever node has it first, and queues it for those who get it.
#pragma once

#include <memory>
#include <mutex>

#include "common/storage/state_dir.hpp"
#include "delayq/spool/spool_writer.hpp"
#include "notify/template.hpp"
#include "notify/webhook.hpp"

namespace mailweir {

struct NotifySettings {
    std::vector<std::string> to;
    std::string from;  // by default, mailweir at this host
    Duration interval = std::chrono::hours(1);
    std::uint64_t max_per_interval = 100;  // of each event
    Templates templates = built_in_templates();
    std::string webhook;
};

struct Audience {
    bool postmaster = true;  // and the webhook
    std::string user;        // an address, or nobody
};

// Every method may be called from any thread.
class Notifier {
public:
    Notifier(const StateDir& state, CounterStore& store, SpoolWriter& spool, Clock clock, NotifySettings settings);

    void configure(NotifySettings settings);

    // `compose` is called only if the notice is due. Trouble is logged, and is no concern of the mail that caused it.
    void notify(Event event, const std::string& key, const Audience& audience,
                const std::function<Notice()>& compose) noexcept;

private:
    // What it has charged to the store, or nothing if it is not due.
    std::vector<Charge> take_turn(const CounterId& topic, const NotifySettings& settings);
    void queue_for(const Audience& audience, const Notice& notice, const NotifySettings& settings);
    void queue_mail(const Letter& letter, const std::vector<std::string>& to, const Notice& notice,
                    const NotifySettings& settings);

    Log log_{"notify"};
    CounterStore& store_;
    SpoolWriter& spool_;
    Clock clock_;
    Webhook webhook_;
    std::mutex mutex_;
    std::shared_ptr<const NotifySettings> settings_;
    std::map<CounterId, std::chrono::steady_clock::time_point>
        quiet_until_;  // spares the store a look for each refusal
};

}  // namespace mailweir
