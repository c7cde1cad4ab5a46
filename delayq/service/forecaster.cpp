#include "delayq/service/forecaster.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"

namespace mailweir {

using namespace std::chrono_literals;

Forecaster::Forecaster(const StateDir& state, QueueEvents& events, WithQueue with_queue)
    : milter_("milter", state.milter_control(), time_to_run_ahead + 2s),
      events_(events),
      with_queue_(std::move(with_queue)) {}

template <class Request>
void Forecaster::add_handler(SlowControlHandlers& handlers,
                             typename Request::Reply (Forecaster::*answer)(const Request&)) {
    handlers.emplace(Request::name, [this, answer](std::string_view record) {
        return loop_.post_for_reply(
            [this, answer, request = unpack_request<Request>(record)] { return pack((this->*answer)(request)); });
    });
}

void Forecaster::add_handlers(SlowControlHandlers& handlers) {
    add_handler(handlers, &Forecaster::outlooks);
    add_handler(handlers, &Forecaster::delays);
}

Outlooks Forecaster::outlooks(const AskOutlooks& request) {
    std::vector<PackedId> wanted;
    for (const auto& [id, recipients] : request.mail) wanted.push_back(PackedId::cut(id));
    const Forecast& forecast = recent(std::move(wanted), request.continues);
    Outlooks reply{.trouble = forecast.trouble()};
    for (const auto& [id, recipients] : request.mail)
        reply.by_id[id] = forecast.fate_of(PackedId::cut(id), &recipients).outlook;
    return reply;
}

Delays Forecaster::delays(const AskDelays& request) {
    SelectedMail selected;
    try {
        with_queue_([&](Queue& queue, const QueueSample::Options&, const RelayOutages& outages) {
            selected = select_like_mail(queue, request.selection, outages);
        });
    } catch (const BadValue& error) {
        throw Failure(EX_USAGE, error.what());
    }
    std::vector<PackedId> wanted;
    for (const LikeMail& group : selected.groups)
        if (group.first.state < MailState::manual) std::ranges::copy(group.ids, std::back_inserter(wanted));
    constexpr std::size_t most_in_a_hurry = 100'000;
    if (request.is_hurried && wanted.size() > most_in_a_hurry) {
        Delays delays = delays_of(selected, {});
        delays.warnings.emplace_back("so much mail is shown without its times: name one login, sender or message");
        return delays;
    }
    return wanted.empty() ? delays_of(selected, {}) : delays_of(selected, recent(std::move(wanted), false));
}

const Forecast& Forecaster::recent(std::vector<PackedId> wanted, bool continues) {
    std::ranges::sort(wanted);
    const std::string newest_id = wanted.empty() ? "" : wanted.back().text();
    const auto age = std::chrono::steady_clock::now() - kept_since_;
    const bool is_good =
        kept_changes_ == changes_ && newest_id <= kept_up_to_ && age < 10 * last_cost_ && last_cost_ > 50ms;
    if (kept_ && !kept_->is_partial() && (continues || is_good)) return *kept_;
    // A search asks for the same mail twice in a row, as a login's and as a sender's.
    if (kept_ && !continues && is_good && age < 1s && !wanted.empty() && wanted == kept_for_) return *kept_;
    kept_.reset();
    kept_changes_ = changes_;
    if (continues) wanted.clear();
    const Forecast& forecast = kept_.emplace(make(true, wanted));
    kept_for_ = forecast.is_partial() ? std::move(wanted) : std::vector<PackedId>();
    kept_since_ = std::chrono::steady_clock::now();
    loop_.set_alarm(1min, [this] { kept_.reset(); });
    return forecast;
}

Forecast Forecaster::make(bool has_positions, const std::vector<PackedId>& wanted) {
    const SteadyTime began = std::chrono::steady_clock::now();
    QueueSample sample;
    with_queue_([&](Queue& queue, QueueSample::Options options, const RelayOutages&) {
        options.has_positions = has_positions;
        options.wanted = wanted;
        if (has_positions) kept_up_to_ = queue.schedule().newest_id();
        sample = QueueSample::of(queue, options);
    });
    Departures departures;
    try {
        if (!sample.request.stretches.empty()) departures = call(milter_, sample.request);
    } catch (const Failure& failure) {
        departures.trouble = failure.what();
    }
    Forecast forecast(std::move(sample), std::move(departures));
    if (forecast.is_partial()) return forecast;
    last_made_ = std::chrono::steady_clock::now();
    last_cost_ = last_made_ - began;

    std::uint64_t will_expire = 0;
    for (const auto& [line, mail] : forecast.expiring()) {
        will_expire += mail.messages;
        events_.add_notice({.event = Event::expiring,
                            .counter = {line.rule, line.key.empty() ? "global" : line.key},
                            .id = mail.id,
                            .reason = fmt::format("{} will expire, the first at {}", counted(mail.messages, "message"),
                                                  rfc3339(mail.first))});
    }
    will_expire_ = will_expire;
    return forecast;
}

void Forecaster::follow(const Totals& totals) {
    std::uint64_t moving = 0;
    for (const auto& [state, backlog] : totals) moving += state < MailState::manual ? backlog.messages : 0;
    if (moving == 0) will_expire_ = 0;
    if (moving > 0 && !is_watching_.exchange(true)) loop_.post([this, moving] { watch_expiry(moving); });
}

void Forecaster::watch_expiry(std::uint64_t moving) {
    is_watching_ = false;
    const auto age = std::chrono::steady_clock::now() - last_made_;
    const std::pair now(moving, changes_.load());
    // A sample holds up releases, so none is taken while a long command goes on.
    if (std::exchange(changes_at_last_look_, now.second) != now.second && last_cost_ > 50ms) return;
    // A command shows in `status` soon, however large the queue.
    const bool is_due = now.second != watched_.second ? age > 5 * last_cost_ : age > 100 * last_cost_;
    if (!is_due || (now == watched_ && age < 1min)) return;
    try {
        make(false);
        watched_ = now;
    } catch (const QueueUnavailable&) {  // NOLINT(bugprone-empty-catch): it has been logged, and is tried again
    }
}

}  // namespace mailweir
