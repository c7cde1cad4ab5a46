#include "daemon/serve_web.hpp"

#include <sysexits.h>

#include "common/control/call.hpp"
#include "common/control/reload_request.hpp"
#include "common/net/event_loop.hpp"
#include "config/config.hpp"
#include "daemon/signals.hpp"
#include "web/web_service.hpp"

namespace mailweir {

void serve_web(const Path& config_file, const std::string& version) {
    const sigset_t signals = block_signals();
    const Path file = std::filesystem::absolute(config_file);
    const Config config = read_config(file);
    if (!config.web)
        throw Failure(EX_CONFIG, R"(there is nothing to serve: set [web] listen, such as "127.0.0.1:9726")");
    configure_log(config.log);
    const Log log("web");
    const File lock = config.state.lock_for("web");
    WebService web(config.state, version);
    web.configure(config);

    const auto reload = [&] {
        try {
            const Config changed = read_config(file);
            configure_log(changed.log);
            web.configure(changed);
            log.info("reload");
            return Reload::Reply();
        } catch (const Failure& failure) {
            log.error("reload_failed", {{"reason", failure.what()}, {"effect", "the old config stays in force"}});
            throw;
        }
    };
    ControlHandlers handlers;
    handle<Reload>(handlers, [&](const Reload&) { return reload(); });
    EventLoop loop(log);
    serve_control(loop, config.state.web_control(), std::move(handlers));
    loop.start();
    log.info("ready", {{"url", config.web->url()}});
    run_until_stopped(signals, [&] { loop.run_and_wait(reload); });
    loop.stop();
    log.info("stop");
}

}  // namespace mailweir
