#include "delayq/scheduler/limiter_client.hpp"

#include "common/control/call.hpp"

namespace mailweir {

template <class Request>
std::optional<typename Request::Reply> LimiterClient::send(const Request& request) {
    try {
        return call(milter_, request);
    } catch (const Failure& failure) {
        breaker_.failed(failure.what(), system_now());
        // Only a timeout holds up the loop. A milter that refuses the connection costs nothing to try again.
        if (failure.exit_code() != EX_TEMPFAIL) breaker_.try_now();
        edition_.clear();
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

bool LimiterClient::update_backlog_flags(std::vector<CounterId> renewed, std::vector<DrainedCounter> drained) {
    return is_up() && settle({.renewed = std::move(renewed), .ended = std::move(drained)});
}

void LimiterClient::report_usage(const SharedUsage& usage) {
    if (is_up()) send(usage);
}

bool LimiterClient::give_notice(const Notice& notice) {
    return is_up() && send(GiveNotice{notice});
}

void LimiterClient::probe() {
    if (breaker_.may_try(system_now()) && settle({}) && !uncounted_.empty())
        settle({.released = std::exchange(uncounted_, {})});
}

void LimiterClient::log_change(const Availability& milter) const {
    if (milter.is_up())
        log_.info("milter_up");
    else
        log_.warning("milter_down", {{"reason", milter.trouble}, {"effect", "paced mail waits"}});
}

bool LimiterClient::settle(const Settle& request) {
    const auto edition = send(request);
    if (!edition) return false;
    breaker_.succeeded(system_now());
    changed_ = changed_ || *edition != edition_;
    edition_ = *edition;
    return true;
}

}  // namespace mailweir
