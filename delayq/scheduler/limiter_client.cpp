#include "delayq/scheduler/limiter_client.hpp"

#include "common/base/losses.hpp"
#include "common/base/random.hpp"
#include "common/storage/record.hpp"

namespace mailweir {
namespace {

// How many refunds, releases or deliveries may each wait for the milter's return.
constexpr std::size_t max_untold = 10'000;
constexpr std::string_view milter_is_down = "the milter is down for too long";

}  // namespace

template <class Request>
void LimiterClient::send(const Request& request, OnReply<Request> on_reply, std::function<void()> on_unsent) {
    milter_.send(Request::name, pack(request),
                 [this, on_reply = std::move(on_reply), on_unsent = std::move(on_unsent)](std::string_view record,
                                                                                          const Failure* failure) {
                     std::optional<typename Request::Reply> reply;
                     try {
                         if (failure == nullptr) reply = unpack<typename Request::Reply>(record);
                     } catch (const BadValue& error) {
                         breaker_.failed(error.what(), clock_());
                     }
                     if (failure != nullptr) {
                         breaker_.failed(failure->what(), clock_());
                         // Only a milter that hangs needs a rest. One that is not running costs nothing to try again.
                         if (failure->exit_code() != EX_TEMPFAIL) breaker_.try_now();
                         if (failure->exit_code() == EX_UNAVAILABLE && on_unsent) on_unsent();
                     }
                     on_reply(std::move(reply));
                     wake_();
                 });
}

template <class Request, class Mail>
void LimiterClient::send_some(std::deque<Mail>& mail, bool may_repeat) {
    if (mail.empty()) return;
    const auto end = mail.begin() + std::min<std::ptrdiff_t>(std::ssize(mail), 200);
    const auto request = std::make_shared<Request>(Request{{mail.begin(), end}});
    mail.erase(mail.begin(), end);
    ++reports_under_way_;
    send<Request>(*request, [this, &mail, request, may_repeat](std::optional<std::size_t> done) {
        --reports_under_way_;
        const std::size_t over = done.value_or(may_repeat ? 0 : request->mail.size());
        mail.insert(mail.begin(), request->mail.begin() + static_cast<std::ptrdiff_t>(over), request->mail.end());
    });
}

void LimiterClient::ask(AskReleases request, OnReply<AskReleases> on_reply) {
    if (is_down()) return on_reply(std::nullopt);
    // A recipient that has just had mail must be known before the next message for it is judged.
    send_some<ReportDeliveries>(untaught_, true);
    request.token = random_token(12);
    send<AskReleases>(request, [this, token = request.token, on_reply = std::move(on_reply)](auto reply) {
        if (!reply) unanswered_.push_back(token);
        on_reply(std::move(reply));
    });
}

void LimiterClient::why_stranded(std::vector<HeldParts> mail, OnReply<AskStranded> on_reply) {
    if (is_down()) return on_reply(std::nullopt);
    send(AskStranded{std::move(mail)}, std::move(on_reply));
}

void LimiterClient::refund(std::vector<Charge> charges) {
    if (charges.empty()) return;
    if (unrefunded_.size() >= max_untold)
        return note_loss("some mail that did not leave stays counted", milter_is_down);
    std::ranges::move(charges, std::back_inserter(unrefunded_));
    if (!is_down()) keep_books({}, [](bool) {});
}

void LimiterClient::count_later(HeldMail mail) {
    if (uncounted_.size() >= max_untold) return note_loss("some released mail is not counted", milter_is_down);
    mail.by_operator = true;
    uncounted_.push_back(std::move(mail));
}

void LimiterClient::note_delivered(const Envelope& envelope, const RecipientSet& recipients, const std::string& reply,
                                   bool is_diverted) {
    const bool is_followed = editions_.has_feedback || !is_up();
    if (!editions_.learns && !is_followed) return;
    if (untaught_.size() >= max_untold)
        return note_loss("the recipients of some released mail are not learnt", milter_is_down);
    SentMail& sent = untaught_.emplace_back(SentMail::of(envelope.message, recipients, clock_()));
    if (!is_followed) return;
    sent.reply = reply;
    sent.is_diverted = is_diverted;
    sent.message = for_recipients(envelope.message, recipients);
    sent.label = {envelope.id, envelope.queue_id, envelope.subject.value_or("")};
}

void LimiterClient::report_releases() {
    // Questions about releases queue behind these reports, so only a few may be under way.
    if (!is_up() || reports_under_way_ >= 2) return;
    send_some<CountReleases>(uncounted_, false);
    send_some<ReportDeliveries>(untaught_, true);
}

void LimiterClient::report_backlog(const ReportBacklog& report, std::function<void(bool)> on_done) {
    send(report, [on_done = std::move(on_done)](auto is_decided) { on_done(is_decided.value_or(false)); });
}

void LimiterClient::update_backlog_flags(std::vector<CounterId> renewed, std::vector<DrainedCounter> drained,
                                         std::function<void(bool)> on_done) {
    if (is_down()) return on_done(false);
    // Each request must be answered in time, also by way of a slow Redis.
    constexpr std::ptrdiff_t batch = 2000;
    for (; std::ssize(renewed) > batch; renewed.erase(renewed.end() - batch, renewed.end()))
        keep_books({.renewed = {renewed.end() - batch, renewed.end()}}, [](bool) {});
    keep_books({.renewed = std::move(renewed), .drained = std::move(drained)}, std::move(on_done));
}

void LimiterClient::report_usage(const SharedUsage& usage) {
    if (!is_down()) send<SharedUsage>(usage, [](auto) {});
}

void LimiterClient::give_notice(const Notice& notice, std::function<void(bool)> on_done) {
    if (is_down()) return on_done(false);
    send<GiveNotice>({notice}, [on_done = std::move(on_done)](auto reply) { on_done(reply.has_value()); });
}

void LimiterClient::probe(std::function<void()> then) {
    if (!then) then = [] {};
    if (!breaker_.may_try(clock_())) return then();
    keep_books({}, [then = std::move(then)](bool) { then(); });
}

void LimiterClient::keep_books(Bookkeeping request, std::function<void(bool)> on_done) {
    request.withdrawn = unanswered_;
    // A probe of a milter that hangs must not carry the refunds away.
    if (!is_down()) request.refunds = std::exchange(unrefunded_, {});
    const auto on_reply = [this, withdrawn = unanswered_, refunds = request.refunds,
                           on_done = std::move(on_done)](std::optional<LimiterEditions> editions) {
        for (const Charge& refund : refunds) refunded_.insert(refund.counter);
        if (editions) {
            std::erase_if(unanswered_,
                          [&](const std::string& token) { return std::ranges::count(withdrawn, token) > 0; });
            editions_ = std::move(*editions);
            // No release may be asked for until every unanswered request has been withdrawn.
            if (unanswered_.empty()) {
                has_returned_ = has_returned_ || !is_up();
                breaker_.succeeded(clock_());
                if (!unrefunded_.empty()) keep_books({}, [](bool) {});
            }
        }
        on_done(editions.has_value());
    };
    send<Bookkeeping>(request, on_reply, [this, refunds = request.refunds] {
        unrefunded_.insert(unrefunded_.end(), refunds.begin(), refunds.end());
    });
}

void LimiterClient::log_change(const Availability& milter) const {
    if (milter.is_up())
        log_.info("milter_up");
    else
        log_.warning("milter_down", {{"reason", milter.trouble}, {"effect", "paced mail waits"}});
}

}  // namespace mailweir
