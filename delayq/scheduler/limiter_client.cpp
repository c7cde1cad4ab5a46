#include "delayq/scheduler/limiter_client.hpp"

#include "common/control/call.hpp"

namespace mailweir {

template <class Request>
std::optional<typename Request::Reply> LimiterClient::send(const Request& request) {
    try {
        return call(milter_, request);
    } catch (const Failure& failure) {
        if (up_ != false) log_.warning("milter_down", {{"reason", failure.what()}, {"effect", "paced mail waits"}});
        up_ = false;
        edition_.clear();
        probes_to_skip_ = failure.exit_code() == EX_TEMPFAIL ? 4 : 0;
        return std::nullopt;
    }
}

std::optional<ReleaseVerdict> LimiterClient::ask(HeldMail mail, bool charge) {
    return is_up() ? send(AskRelease{std::move(mail), charge}) : std::nullopt;
}

std::optional<std::vector<std::string>> LimiterClient::why_stranded(std::vector<HeldMail> mail) {
    return is_up() ? send(AskStranded{std::move(mail)}) : std::nullopt;
}

void LimiterClient::refund(std::vector<Charge> charges) {
    if (is_up() && !charges.empty()) settle({.refunds = std::move(charges)});
}

void LimiterClient::count_later(HeldMail mail) {
    constexpr std::size_t max_remembered = 10000;
    mail.by_operator = true;
    if (uncounted_.size() < max_remembered) uncounted_.push_back(std::move(mail));
}

bool LimiterClient::update_backlog_flags(std::vector<CounterId> renewed, std::vector<DrainedCounter> ended) {
    return is_up() && settle({.renewed = std::move(renewed), .ended = std::move(ended)});
}

void LimiterClient::tell(const SharedUsage& held) {
    if (is_up()) send(held);
}

bool LimiterClient::give_notice(const Notice& notice) {
    return is_up() && send(GiveNotice{notice});
}

void LimiterClient::probe() {
    if (probes_to_skip_ > 0) {
        --probes_to_skip_;
    } else if (settle({}) && !uncounted_.empty()) {
        settle({.released = std::exchange(uncounted_, {})});
    }
}

bool LimiterClient::settle(const Settle& request) {
    const auto edition = send(request);
    if (!edition) return false;
    if (up_ == false) log_.info("milter_up");
    up_ = true;
    changed_ = changed_ || *edition != edition_;
    edition_ = *edition;
    return true;
}

}  // namespace mailweir
