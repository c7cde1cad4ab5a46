// /metrics and /healthz. Each process has this service, and the one that gets a lock in state_dir answers for both. The
// other takes over within a second of its end, so either can tell that the other is down.
//
// It has a thread of its own, so no scrape delays mail.
#pragma once

#include "common/storage/state_dir.hpp"
#include "monitor/http_server.hpp"

namespace mailweir {

class MetricsService {
public:
    // With no address it serves nothing. A port that cannot be had is logged, and tried again: mail matters more.
    MetricsService(StateDir state, Log log, std::optional<Endpoint> address);
    MetricsService(const MetricsService&) = delete;
    MetricsService& operator=(const MetricsService&) = delete;
    ~MetricsService() { loop_.stop(); }

    // From any thread.
    void configure(std::optional<Endpoint> address);

private:
    void try_to_serve();

    StateDir state_;
    Log log_;
    std::optional<Endpoint> address_;
    std::string trouble_;  // as last logged
    EventLoop loop_{log_};
    std::optional<File> lock_;
    std::optional<HttpServer> server_;
};

}  // namespace mailweir
