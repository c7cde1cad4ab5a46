// The UnsharingBackend is a local queue that also empties a shared one, for `unshare = true`. In the background it
// moves the shared queue's mail into this node's spool, with the decisions on it, the freezes and the pause. Other
// nodes may go on sharing meanwhile, or do the same.
#pragma once

#include "delayq/backend/local/local_backend.hpp"
#include "delayq/backend/shared/shared_connection.hpp"
#include "delayq/backend/shared/shared_context.hpp"
#include "limiter/controls/directive_exchange.hpp"

namespace mailweir {

class UnsharingBackend final : public LocalBackend {
public:
    // The settings must name a shared queue. It need not be within reach.
    UnsharingBackend(const StateDir& state, const QueueSettings& settings);

    void start(EventLoop& loop, std::function<void()> on_change) override;
    void stop() override;
    // The milter must stop counting the shared queue's mail.
    std::optional<SharedUsage> usage_outside_spool() override { return SharedUsage(); }
    [[nodiscard]] std::optional<SharedStatus> shared_status() const override;

private:
    // Takes this node off the list of those that share. It is also the probe of Redis.
    void announce_leaving();
    void move_mail_and_repeat();

    SharedConnection shared_;
    DirectiveExchange exchange_{shared_.redis, shared_.settings.prefix, queue().freezes().directives()};
    std::optional<SharedContext> context_;
    bool has_controls_ = false;
    std::atomic<std::optional<std::uint32_t>> left_;  // messages, if the last round got as far as counting them
    EventLoop watcher_{shared_.log};
    EventLoop mover_{shared_.log};
};

}  // namespace mailweir
