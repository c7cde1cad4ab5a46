// The LimiterClient is how the sidecar reaches the limiter, which runs in the milter process. No call blocks: a reply
// comes to a callback, on the scheduler's thread and in the order of the calls. The callbacks must not throw, so they
// only keep the reply for the scheduler's next step.
//
// After a failure it asks nothing until probe() gets through, so a milter that hangs costs one timeout and not one for
// each message. Meanwhile the callbacks are called at once, without a reply.
#pragma once

#include <deque>

#include "common/base/circuit_breaker.hpp"
#include "common/control/async_client.hpp"
#include "limiter/service/requests.hpp"
#include "notify/notice.hpp"
#include "spool/envelope.hpp"
#include "spool/shares.hpp"

namespace mailweir {

class LimiterClient {
public:
    template <class Request>
    using OnReply = std::function<void(std::optional<typename Request::Reply>)>;

    // `wake` is called after each reply or failure.
    LimiterClient(AsyncControlPeer& milter, Log log, Clock clock, std::function<void()> wake)
        : milter_(milter), log_(std::move(log)), clock_(std::move(clock)), wake_(std::move(wake)) {}

    [[nodiscard]] bool is_up() const { return breaker_.is_up(); }
    [[nodiscard]] bool is_down() const { return breaker_.is_down(); }
    // Finds out whether the milter is up, and what its editions are. Call it about once a second. When `then` is
    // called, all earlier calls have had their replies.
    void probe(std::function<void()> then = {});
    // As of the last probe that got through.
    [[nodiscard]] const LimiterEditions& editions() const { return editions_; }
    // Whether the milter has come up since the last call.
    bool take_return() { return std::exchange(has_returned_, false); }

    // Asks which recipients may leave now. If no reply comes, whatever the request may have charged is taken back when
    // the milter is up again, so the same mail can be asked about again without being charged twice.
    void ask(AskReleases request, OnReply<AskReleases> on_reply);
    void why_stranded(std::vector<HeldParts> mail, OnReply<AskStranded> on_reply);

    // While the milter is down, refunds wait for its return. One that gets no answer is not repeated: it may have been
    // made.
    void refund(std::vector<Charge> charges);
    // The counters that have been refunded since the last call. They have room sooner than the limiter foresaw.
    std::set<CounterId> take_refunded() { return std::exchange(refunded_, {}); }
    // Remembers mail that has left while the limiter was down, to be counted when it is back.
    void count_later(HeldMail mail);
    // Remembers mail that has been delivered, for a limiter that learns from it.
    void note_delivered(const Envelope& envelope, const RecipientSet& recipients, const std::string& reply,
                        bool is_diverted);
    // Tells the limiter of one batch of the mail that it has yet to count or learn from.
    void report_releases();

    // Tells the milter how full a shared queue is.
    void report_usage(const SharedUsage& usage);

    // The callback of each of these learns whether the milter has been told, and of a backlog whether it has decided.
    void update_backlog_flags(std::vector<CounterId> renewed, std::vector<DrainedCounter> drained,
                              std::function<void(bool)> on_done);
    void report_backlog(const ReportBacklog& report, std::function<void(bool)> on_done);
    void give_notice(const Notice& notice, std::function<void(bool)> on_done);

private:
    // `on_unsent` is called first if the milter is not running, and so has certainly not had the request.
    template <class Request>
    void send(const Request& request, OnReply<Request> on_reply, std::function<void()> on_unsent = {});
    // Sends the first of the mail, and puts back what the limiter has had no time for.
    template <class Request, class Mail>
    void send_some(std::deque<Mail>& mail, bool may_repeat);
    void keep_books(Bookkeeping request, std::function<void(bool)> on_done);
    void log_change(const Availability& milter) const;

    AsyncControlPeer& milter_;
    Log log_;
    Clock clock_;
    std::function<void()> wake_;
    CircuitBreaker breaker_{[this](const Availability& changed) { log_change(changed); },
                            {std::chrono::seconds(4), std::chrono::seconds(4)}};
    LimiterEditions editions_;
    bool has_returned_ = false;
    std::vector<std::string> unanswered_;  // the tokens of requests that are yet to be withdrawn
    std::set<CounterId> refunded_;
    std::vector<Charge> unrefunded_;
    std::deque<HeldMail> uncounted_;
    std::deque<SentMail> untaught_;
    int reports_under_way_ = 0;
};

}  // namespace mailweir
