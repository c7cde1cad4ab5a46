#include "daemon/serve.hpp"

#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <mutex>

#include "common/base/failure.hpp"
#include "common/control/call.hpp"
#include "common/control/reload_request.hpp"
#include "config/config.hpp"
#include "daemon/signals.hpp"
#include "daemon/store_trial.hpp"
#include "delayq/service/sidecar.hpp"
#include "milter/service/milter.hpp"
#include "monitor/metrics_service.hpp"

namespace mailweir {
namespace {

// Raises the limit on open files, since the MTA opens one connection to the milter for each of its SMTP clients.
void allow_many_connections() {
    rlimit files{};
    if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return;
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
}

MilterSettings take_milter_settings(Config& config) {
    return {std::move(config.rules), config.queue.limits,  config.notify,
            config.status,           config.sources,       config.dns,
            config.feedback,         config.queue.history, config.queue.mta_helper};
}

// Owns the running services. reload() is called from the main thread on SIGHUP, and from the threads that serve the
// control sockets, so it takes a lock.
class Daemon {
public:
    Daemon(const Path& file, Config config, Services services)
        : file_(std::filesystem::absolute(file)),
          state_(config.state),
          listener_(config.listener),
          store_(config.store),
          shared_(config.queue.shared) {
        configure_log(config.log);
        const std::scoped_lock lock(mutex_);  // a reload must wait until its service is in place
        if (services.milter)
            milter_ = std::make_unique<Milter>(state_, listener_, store_, take_milter_settings(config),
                                               [this] { return reload({.milter = true}); });
        if (services.delayq) start_sidecar(config.queue);
        metrics_.emplace(state_, Log(services.milter ? "milter" : "delayq"), config.metrics);
        serving_ = true;
    }

    std::vector<std::string> reload(Services services) {
        const std::scoped_lock lock(mutex_);
        const Log log(services.milter ? "milter" : "delayq");
        try {
            if (!serving_) throw Failure(EX_TEMPFAIL, "mailweir is starting or stopping");
            std::vector<std::string> warnings = apply(read_config(file_), services);
            for (const std::string& warning : warnings) log.warning("reload_warning", {{"reason", warning}});
            log.info("reload");
            if (services.milter && services.delayq) Log("delayq").info("reload");
            return warnings;
        } catch (const Failure& failure) {
            log.error("reload_failed", {{"reason", failure.what()}, {"effect", "the old config stays in force"}});
            throw;
        }
    }

    // The sidecar goes first, as it needs the limiter for its refunds.
    void stop() {
        stopping_ = true;
        {
            const std::scoped_lock lock(mutex_);
            serving_ = false;
        }
        const bool failed = milter_ && milter_->has_failed();
        metrics_.reset();
        sidecar_.reset();
        milter_.reset();
        if (failed) throw Failure(EX_SOFTWARE, "libmilter has given up");
    }

private:
    void start_sidecar(const QueueSettings& settings) {
        ControlHandlers quick;
        handle<Reload>(quick, [this](const Reload&) { return reload({.delayq = true}); });
        SlowControlHandlers slow;
        slow.emplace(TryObjectStore::name, [this](std::string_view record) {
            return start_store_trial(unpack_request<TryObjectStore>(record), stopping_);
        });
        sidecar_ = std::make_unique<Sidecar>(state_, settings, quick, slow);
    }

    std::vector<std::string> apply(Config config, Services services) {
        std::vector<std::string> warnings;
        configure_log(config.log);
        metrics_->configure(config.metrics);
        // The sidecar goes first, so that it knows a new relay before any mail is held for it.
        if (services.delayq) sidecar_->configure(config.queue);
        if (services.milter) warnings = milter_->configure(take_milter_settings(config));
        if (config.state.root() != state_.root()) warnings.emplace_back("a new state_dir needs a restart");
        if (services.milter && config.listener != listener_)
            warnings.emplace_back("a change in [milter] needs a restart");
        if (config.queue.shared != shared_)
            warnings.emplace_back("a change in how the queue is shared needs a restart");
        else if (services.milter && config.store != store_)
            warnings.emplace_back("a change in [store] needs a restart");
        return warnings;
    }

    Path file_;
    StateDir state_;
    ListenerSettings listener_;
    StoreSettings store_;
    std::optional<SharedSettings> shared_;
    std::mutex mutex_;
    bool serving_ = false;
    std::atomic<bool> stopping_ = false;
    std::unique_ptr<Milter> milter_;
    std::unique_ptr<Sidecar> sidecar_;
    std::optional<MetricsService> metrics_;
};

}  // namespace

void serve(const Path& config_file, Services services) {
    const sigset_t signals = block_signals();
    allow_many_connections();
    Daemon process(config_file, read_config(config_file), services);
    run_until_stopped(signals, [&] { process.reload(services); });
    process.stop();
}

}  // namespace mailweir
