// The sidecar's line to the limiter in the milter process. After a failure it asks nothing until probe() gets through,
// so a milter that hangs costs one timeout and not one for each message.
#pragma once

#include "common/control/client.hpp"
#include "delayq/spool/shared_usage.hpp"
#include "limiter/service/requests.hpp"
#include "notify/notice.hpp"

namespace mailweir {

class LimiterClient {
public:
    LimiterClient(ControlPeer& milter, Log log) : milter_(milter), log_(std::move(log)) {}

    // Each gives nothing while the milter is down.
    std::optional<ReleaseVerdict> ask(HeldMail mail, bool charge);
    std::optional<std::vector<std::string>> why_stranded(std::vector<HeldMail> mail);

    // A refund that cannot be made now is dropped: a restarted milter may never have known the charge.
    void refund(std::vector<Charge> charges);
    // The mail has left without the limiter's word, and is counted when the limiter is back.
    void count_later(HeldMail mail);
    // Whether the limiter has been told.
    bool update_backlog_flags(std::vector<CounterId> renewed, std::vector<DrainedCounter> ended);

    [[nodiscard]] bool is_up() const { return up_ == true; }
    void tell(const SharedUsage& held);
    bool give_notice(const Notice& notice);

    // Call this about once a second.
    void probe();
    // Whether, since the last call, the limiter has come back or changed its rules.
    bool take_change() { return std::exchange(changed_, false); }

private:
    template <class Request>
    std::optional<typename Request::Reply> send(const Request& request);
    bool settle(const Settle& request);

    ControlPeer& milter_;
    Log log_;
    std::optional<bool> up_;
    int probes_to_skip_ = 0;
    std::string edition_;
    bool changed_ = false;
    std::vector<HeldMail> uncounted_;
};

}  // namespace mailweir
