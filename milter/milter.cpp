#include "milter/milter.hpp"

#include "common/control_call.hpp"
#include "milter/callbacks.hpp"

namespace mailweir {

Milter::Milter(const StateDir& state, const ListenerSettings& listener, const StoreSettings& store, Rules rules,
               const SpoolLimits& limits, const ReloadHandler& reload)
    : lock_(state.lock_for("milter")),
      counters_(state, store),
      limiter_(std::move(rules), counters_.store()),
      spool_(state.spool(), limits),
      meter_(store),
      facilities_{limiter_, spool_, OwnMail(state.delayq_control()), log_, meter_} {
    ControlHandlers handlers = limiter_.handlers();
    handle<Reload>(handlers, [reload](const Reload&) { return reload(); });
    handle<AskMilterStatus>(
        handlers, [this](const AskMilterStatus&) { return meter_.status(limiter_, spool_.limits().max_size); });
    serve_control(loop_, state.milter_control(), std::move(handlers));
    loop_.whenever_readable(spool_.quota().descriptor(), [this] { spool_.quota().catch_up(); });

    register_callbacks(facilities_, listener.socket.is_unix());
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

std::vector<std::string> Milter::configure(Rules rules, const SpoolLimits& limits) {
    spool_.set_limits(limits);
    return limiter_.replace_rules(std::move(rules));
}

}  // namespace mailweir
