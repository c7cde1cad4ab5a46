#include "monitor/metrics_service.hpp"

#include <fcntl.h>

#include "monitor/diagnosis.hpp"
#include "monitor/metrics.hpp"

namespace mailweir {
namespace {

HttpResponse page_at(const IncomingRequest& request, const StateDir& state) {
    const std::string& path = request.path;
    if (request.method != "GET" && request.method != "HEAD")
        return {.status = 405, .body = "use GET\n", .headers = {{"Allow", "GET, HEAD"}}};
    // Both pages are of this node alone. A load balancer must not take all nodes out because one is dead.
    Nodes nodes(state);
    if (path == "/metrics")
        return {200, metrics_text(quick_status_report(nodes)), "text/plain; version=0.0.4; charset=utf-8"};
    if (path != "/healthz") return {404, "mailweir has /metrics and /healthz\n"};
    const Diagnosis diagnosis = Diagnosis::of(quick_status_report(nodes));
    return {diagnosis.health == Health::ok ? 200U : 503U, diagnosis.summary() + '\n'};
}

}  // namespace

MetricsService::MetricsService(StateDir state, Log log, std::optional<Endpoint> address)
    : state_(std::move(state)), log_(std::move(log)), address_(std::move(address)) {
    try_to_serve();
    loop_.every(std::chrono::seconds(1), [this] { try_to_serve(); });
    loop_.start();
}

void MetricsService::configure(std::optional<Endpoint> address) {
    loop_.post([this, address = std::move(address)] {
        if (address == address_) return;
        address_ = address;
        server_.reset();
        lock_.reset();
        try_to_serve();
    });
}

void MetricsService::try_to_serve() {
    if (server_ || !address_) return;
    try {
        File lock(state_.root() / "metrics.lock", O_RDWR | O_CREAT);
        if (!lock.try_lock()) return;
        server_.emplace(
            HttpServer::Options{*address_},
            [state = state_](const IncomingRequest& request) { return page_at(request, state); }, log_);
        lock_ = std::move(lock);
        last_error_.clear();
        log_.info("metrics_up", {{"listen", address_->text()}});
    } catch (const std::exception& error) {
        if (std::exchange(last_error_, error.what()) != error.what())
            log_.error("metrics_down", {{"reason", last_error_}});
    }
}

}  // namespace mailweir
