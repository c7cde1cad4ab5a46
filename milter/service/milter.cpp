#include "milter/service/milter.hpp"

#include "common/control/call.hpp"
#include "milter/protocol/callbacks.hpp"

namespace mailweir {

Milter::Milter(const StateDir& state, const ListenerSettings& listener, const StoreSettings& store,
               MilterSettings settings, const ReloadHandler& reload)
    : lock_(state.lock_for("milter")),
      counters_(state, store),
      clock_(store.shares_queue ? Clock([this] { return counters_.now(); }) : system_now),
      limiter_({settings.rules.addresses, std::move(settings.rules.list), counters_.directives()}, counters_.store()),
      spool_(state.spool(), settings.spool),
      notifier_(state, counters_.store(), spool_, clock_, std::move(settings.notify)),
      stats_(store),
      services_{limiter_, spool_, notices_, LoopDetector(state.attempts()), log_, stats_, clock_, test_mail_} {
    ControlHandlers handlers = limiter_.handlers();
    handle<Reload>(handlers, [reload](const Reload&) { return reload(); });
    commands_.add_handlers(handlers);
    handle<SharedUsage>(handlers, [this](const SharedUsage& held) {
        spool_.quota().set_shared_usage(held);
        return true;
    });
    handle<GiveNotice>(handlers, [this](const GiveNotice& request) {
        notifier_.notify(request.notice.event, request.notice.counter.key, {}, [&] { return request.notice; });
        return true;
    });
    handle<ExpectTestMail>(handlers, [this](const ExpectTestMail&) { return test_mail_.expect(); });
    handle<AskTestHold>(handlers, [this](const AskTestHold&) { return test_mail_.hold(); });
    handle<AskMilterStatus>(
        handlers, [this](const AskMilterStatus&) { return stats_.status(limiter_, spool_.limits().max_size); });
    serve_control(loop_, state.milter_control(), std::move(handlers));
    loop_.whenever_readable(spool_.quota().descriptor(), [this] { spool_.quota().catch_up(); });

    loop_.every(std::chrono::seconds(2), [this] {
        if (const std::string how = spool_.nearly_full(); !how.empty()) notices_.queue_fills("global", how);
    });
    register_callbacks(services_, listener.socket.is_unix());
    listener_ = std::make_unique<Listener>(listener, log_);
    loop_.start();
    log_.info("ready", {{"socket", listener.socket.text()}, {"rules", limiter_.rules()->list.size()}});
}

Milter::~Milter() {
    drain_callbacks();
    listener_.reset();
    loop_.stop();
    log_.info("stop");
}

std::vector<std::string> Milter::configure(MilterSettings settings) {
    spool_.set_limits(settings.spool);
    notifier_.configure(std::move(settings.notify));
    return limiter_.replace_rules(std::move(settings.rules));
}

}  // namespace mailweir
