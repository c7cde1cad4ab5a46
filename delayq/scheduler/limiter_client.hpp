// The LimiterClient is how the sidecar reaches the limiter, which runs in the milter process. Its calls block until the
// answer or a timeout. After a failure it asks nothing until probe() gets through, so a milter that hangs costs one
// timeout and not one for each message.
#pragma once

#include "common/base/circuit_breaker.hpp"
#include "common/control/client.hpp"
#include "delayq/spool/shared_usage.hpp"
#include "limiter/service/requests.hpp"
#include "notify/notice.hpp"

namespace mailweir {

class LimiterClient {
public:
    LimiterClient(ControlPeer& milter, Log log) : milter_(milter), log_(std::move(log)) {}

    [[nodiscard]] bool is_up() const { return breaker_.is_up(); }
    // Finds out whether the milter is up, and whether its rules have changed. Call it about once a second.
    void probe();
    // Whether, since the last call, the limiter has come back or changed its rules.
    bool take_change() { return std::exchange(changed_, false); }

    // Asks which recipients may leave now, and with `charge` counts them. Returns nothing while the milter is down.
    std::optional<ReleaseVerdict> ask(HeldMail mail, bool charge);
    // Says for each message why the rules can no longer release it, or "". Returns nothing while the milter is down.
    std::optional<std::vector<std::string>> why_stranded(std::vector<HeldMail> mail);

    // A refund that cannot be made now is dropped: a restarted milter may never have known the charge.
    void refund(std::vector<Charge> charges);
    // Remembers mail that has left while the limiter was down, to be counted when it is back.
    void count_later(HeldMail mail);
    // Tells the milter how full a shared queue is.
    void report_usage(const SharedUsage& usage);

    // Each of these returns whether the milter has been told.
    bool update_backlog_flags(std::vector<CounterId> renewed, std::vector<DrainedCounter> drained);
    bool give_notice(const Notice& notice);

private:
    template <class Request>
    std::optional<typename Request::Reply> send(const Request& request);
    bool settle(const Settle& request);
    void log_change(const Availability& milter) const;

    ControlPeer& milter_;
    Log log_;
    CircuitBreaker breaker_{[this](const Availability& changed) { log_change(changed); },
                            {std::chrono::seconds(4), std::chrono::seconds(4)}};
    std::string edition_;  // of the limiter's rules and directives, as last heard
    bool changed_ = false;
    std::vector<HeldMail> uncounted_;
};

}  // namespace mailweir
