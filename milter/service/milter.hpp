// The milter as a running service: it owns the rules and the counters, and writes the spool.
#pragma once

#include "common/control/reload_request.hpp"
#include "common/storage/state_dir.hpp"
#include "limiter/service/key_command_handler.hpp"
#include "milter/protocol/listener.hpp"
#include "milter/service/counter_backend.hpp"
#include "milter/service/settings.hpp"
#include "milter/session/transaction.hpp"

namespace mailweir {

class Milter {
public:
    // Serves at once; a process can have only one. `reload` answers the control socket's request of that name, by way
    // of configure().
    Milter(const StateDir& state, const ListenerSettings& listener, const StoreSettings& store, MilterSettings settings,
           const ReloadHandler& reload);
    Milter(const Milter&) = delete;
    Milter& operator=(const Milter&) = delete;
    // Drains, and saves the counters.
    ~Milter();

    // From any thread. Returns warnings.
    std::vector<std::string> configure(MilterSettings settings);

    [[nodiscard]] bool has_failed() const { return listener_->has_failed(); }

private:
    Log log_{"milter"};
    File lock_;
    CounterBackend counters_;
    Clock clock_;  // the schedule's
    Limiter limiter_;
    KeyCommandHandler commands_{limiter_, [this] { return counters_.now(); }};
    SpoolWriter spool_;
    Notifier notifier_;
    NoticeTriggers notices_{counters_.store(), notifier_, log_};
    MilterStats stats_;
    TestMailWatch test_mail_;
    MilterServices services_;
    EventLoop loop_{log_};
    std::unique_ptr<Listener> listener_;
};

}  // namespace mailweir
