#include "notify/notifier.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/losses.hpp"
#include "common/base/random.hpp"
#include "common/base/text.hpp"
#include "common/mail/mime.hpp"

namespace mailweir {

namespace {

std::string mail_of(const Letter& letter, const std::string& from, const std::vector<std::string>& to,
                    const Notice& notice) {
    return fmt::format(
        "From: mailweir <{}>\r\n"
        "To: <{}>\r\n"
        "Subject: {}\r\n"
        "Date: {}\r\n"
        "Message-ID: <{}@{}>\r\n"
        "Auto-Submitted: auto-generated\r\n"
        "MIME-Version: 1.0\r\n"
        "Content-Type: text/plain; charset=utf-8\r\n"
        "Content-Transfer-Encoding: quoted-printable\r\n"
        "\r\n{}",
        from.empty() ? "mailweir@" + notice.host : from, fmt::join(to, ">,\r\n <"), encoded_header(letter.subject),
        rfc5322(notice.time), random_token(20), notice.host,
        quoted_printable(fmt::to_string(fmt::join(split(letter.text, '\n'), "\r\n"))));
}

// A user can write to a bare name, such as "postmaster", in its own domain.
std::string contact_for(const std::string& user, const NotifySettings& settings) {
    if (settings.to.empty()) return "your postmaster";
    const std::string& first = settings.to.front();
    const bool is_bare = first.find('@') == std::string::npos && user.find('@') != std::string::npos;
    return is_bare ? first + printable(user.substr(user.rfind('@'))) : first;
}

}  // namespace

Notifier::Notifier(const StateDir& state, CounterStore& store, SpoolWriter& spool, Clock clock, NotifySettings settings)
    : store_(store),
      spool_(spool),
      clock_(std::move(clock)),
      webhook_(state.webhook(), log_),
      programs_(state.on_freeze(), log_) {
    configure(std::move(settings));
}

void Notifier::configure(NotifySettings settings) {
    webhook_.configure(settings.webhook, settings.webhook_secret);
    programs_.configure(settings.on_freeze);
    const std::scoped_lock lock(mutex_);
    settings_ = std::make_shared<const NotifySettings>(std::move(settings));
    quiet_until_.clear();
}

std::shared_ptr<const NotifySettings> Notifier::current_settings() {
    const std::scoped_lock lock(mutex_);
    return settings_;
}

Notice Notifier::completed(Notice notice, Event event, const NotifySettings& settings) const {
    notice.event = event;
    notice.counter.key = key_as_typed(notice.counter.key);
    notice.time = clock_();
    notice.host = settings.host;
    return notice;
}

void Notifier::run_freeze_program(Notice notice) noexcept {
    try {
        const auto settings = current_settings();
        if (!settings->on_freeze.by_rule.contains(notice.counter.rule)) return;
        notice = completed(std::move(notice), Event::freeze, *settings);
        const Letter letter = settings->templates.at("freeze").fill(fields_of(notice));
        programs_.queue(json_text(json_of(NoticeBody{notice, letter.subject + "\n\n" + letter.text})));
    } catch (const std::exception& error) {
        log_.error("on_freeze_failed", {{"key", notice.counter.key}, {"reason", error.what()}});
        note_loss("on_freeze was not run", error.what());
    }
}

void Notifier::notify(Event event, const std::string& key, const Audience& audience,
                      const std::function<Notice()>& compose) noexcept {
    const char* name = boost::describe::enum_to_string(event, "");
    std::vector<Charge> charges;
    try {
        const auto settings = current_settings();
        const bool has_postmaster = audience.postmaster && (!settings->to.empty() || !settings->webhook.empty());
        if (!has_postmaster && audience.user.empty()) return;
        charges = charge_if_due(
            {fmt::format("notice/{}", name), key},
            event == Event::report ? settings->report.value_or(settings->interval) : settings->interval, *settings);
        if (charges.empty()) return;
        const Notice notice = completed(compose(), event, *settings);
        queue_for(audience, notice, *settings);
        log_.info("notice", {{"event", name}, {"rule", notice.counter.rule}, {"key", key}});
    } catch (const std::exception& error) {
        log_.error("notice_dropped", {{"event", name}, {"key", key}, {"reason", error.what()}});
        note_loss("a notice was dropped", error.what());
        store_.refund(charges);
    }
}

std::vector<Charge> Notifier::charge_if_due(const CounterId& topic, Duration interval, const NotifySettings& settings) {
    constexpr std::size_t max_remembered = 10000;
    const auto now = std::chrono::steady_clock::now();
    {
        const std::scoped_lock lock(mutex_);
        if (quiet_until_.size() > max_remembered) quiet_until_.clear();
        auto& quiet_until = quiet_until_[topic];
        if (now < quiet_until) return {};
        quiet_until = now + std::min<Duration>(interval, std::chrono::seconds(10));
    }

    const auto fit = [&](const CounterId& counter, std::uint64_t most, std::vector<Charge>& charges) {
        Claim claim{
            .counter = counter, .window = {interval, interval / 60}, .role = Claim::Role::meter, .recipients = 1};
        claim.limits.count = most;
        const StoreOutcome outcome = store_.apply({.claims = {claim}});
        charges.push_back(outcome.charge_for(claim, 0));
        return !outcome.claims[0].shortfall;
    };
    std::vector<Charge> charges;
    if (!fit(topic, 1, charges)) return {};
    if (fit({topic.rule + "/all", "global"}, settings.max_per_interval, charges)) return charges;
    log_.warning("notice_dropped", {{"event", topic.rule.substr(topic.rule.find('/') + 1)},
                                    {"key", topic.key},
                                    {"reason", "max_per_interval is reached"}});
    return {};
}

void Notifier::queue_for(const Audience& audience, Notice notice, const NotifySettings& settings) {
    const std::string name = boost::describe::enum_to_string(notice.event, "");
    notice.contact = contact_for(audience.user, settings);
    const Fields fields = fields_of(notice);
    const Letter letter = settings.templates.at(name).fill(fields);
    if (audience.postmaster && !settings.to.empty()) queue_mail(letter, settings.to, notice, settings);
    if (audience.postmaster && !settings.webhook.empty())
        webhook_.queue(json_text(json_of(NoticeBody{notice, settings.templates.at(name).fill_for_chat(fields)})));
    if (!audience.user.empty())
        queue_mail(settings.templates.at("user_" + name).fill(fields), {audience.user}, notice, settings);
}

// The mail has the null sender, so that it draws neither a bounce nor an automatic reply.
void Notifier::queue_mail(const Letter& letter, const std::vector<std::string>& to, const Notice& notice,
                          const NotifySettings& settings) {
    const std::string mail = mail_of(letter, settings.from, to, notice);
    Envelope envelope;
    envelope.arrived = notice.time;
    envelope.message = {.recipients = to, .local = true, .size = mail.size()};
    envelope.recipient_options.resize(to.size());
    envelope.mta_name = notice.host;
    envelope.subject = decoded_subject(letter.subject);
    envelope.held = {{first_recipients(to.size()), {{"(notice)", "", HoldKind::fixed}}}};
    envelope.is_notice = true;
    spool_.hold_notice(mail, std::move(envelope));
}

}  // namespace mailweir
