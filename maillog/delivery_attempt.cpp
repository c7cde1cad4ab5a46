#include "maillog/delivery_attempt.hpp"

#include <algorithm>

#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "common/net/network.hpp"
#include "maillog/log_text.hpp"

namespace mailweir::maillog {
namespace {

using AttemptStatus = DeliveryAttempt::Status;

// Takes "host NAME[ADDRESS] said: " or the like, and returns whether it was there.
bool take_remote_reply(std::string_view text, DeliveryAttempt& attempt) {
    if (!take(text, "host ")) return false;
    const std::string_view relay = take_word(text);
    attempt.at_greeting = take(text, "refused to talk to me: ");
    if (!attempt.at_greeting && !take(text, "said: ")) return false;
    if (attempt.relay.empty() || attempt.relay == "none") attempt.relay = relay;
    attempt.reply = text.substr(0, text.rfind(" (in reply to "));
    return true;
}

std::uint64_t small_number(std::string_view text) {
    return std::min<std::uint64_t>(parse_number(text).value_or(0), 100'000'000);
}

// "0.05", "1.2" or "340": seconds, with two digits or more.
Duration postfix_delay(std::string_view text) {
    const std::size_t point = std::min(text.find('.'), text.size());
    const std::string fraction = (std::string(text.substr(std::min(point + 1, text.size()))) + "00").substr(0, 2);
    const std::uint64_t hundredths = small_number(text.substr(0, point)) * 100 + small_number(fraction);
    return std::chrono::milliseconds(10 * (hundredths + hundredths / 20 + 1));
}

// "00:00:05" or "2+03:00:05"
Duration sendmail_delay(std::string_view text) {
    const auto plus = text.find('+');
    std::uint64_t seconds = 0;
    for (const std::string_view part : split(text.substr(plus == std::string_view::npos ? 0 : plus + 1), ':'))
        seconds = std::min<std::uint64_t>(seconds * 60 + small_number(part), 1'000'000);
    const std::uint64_t days = plus == std::string_view::npos ? 0 : small_number(text.substr(0, plus)) % 1000;
    return std::chrono::days(days) + std::chrono::seconds(seconds + 1);
}

}  // namespace

std::string_view DeliveryAttempt::address() const {
    const std::string_view address = client_address_in(relay);
    return address.find('/') == std::string_view::npos ? address : "";
}

std::string DeliveryAttempt::host() const {
    if (address().empty()) return "";
    // Sendmail keeps the brackets of a host that is not looked up by MX, and puts "..." for the middle of a long name.
    std::string_view logged = relay;
    take(logged, "[");
    logged = logged.substr(0, logged.find_first_of("[]"));
    if (const auto gap = logged.rfind("..."); gap != std::string_view::npos) logged.remove_prefix(gap + 3);
    take(logged, ".");
    const std::string name = normal_domain(trim(logged));
    const bool is_name = is_word(name, ".-_") && name.find('.') != std::string::npos && !Network::parse(name);
    return is_name && !name.starts_with("localhost.") ? name : "";
}

// , relay=mx.example.net[192.0.2.1]:25, delay=0.5, delays=0.1/0/0.2/0.2, dsn=2.0.0, status=sent (250 2.0.0 Ok)
DeliveryAttempt postfix_attempt(const LogLine& line, std::string_view fields) {
    constexpr std::string_view lead = ", status=";
    const std::string_view head = fields.substr(0, fields.find(lead));
    std::string_view text = fields.substr(std::min(head.size() + lead.size(), fields.size()));
    const std::string_view status = take_word(text);
    if (take(text, "(") && text.ends_with(')')) text.remove_suffix(1);

    DeliveryAttempt attempt{.time = line.time,
                            .delay = postfix_delay(first_field(head, ", delay=").value_or("")),
                            .relay = std::string(first_field(head, ", relay=").value_or("none")),
                            .text = std::string(text)};
    if (status == "sent") {
        attempt.status = AttemptStatus::sent;
        attempt.reply = text;
    } else if (status == "bounced" || status == "deferred") {
        attempt.status = status == "bounced" ? AttemptStatus::bounced : AttemptStatus::deferred;
        // Postfix no longer tries a destination that has failed a few times, and repeats the last cause.
        if (take(text, "delivery temporarily suspended: ")) attempt.text = text;
        take_remote_reply(text, attempt);
    } else {
        attempt.status = AttemptStatus::goes_on;  // an address probe
    }
    return attempt;
}

std::optional<DeliveryAttempt> postfix_attempt_that_goes_on(const LogLine& line, std::string_view text) {
    DeliveryAttempt attempt{.time = line.time, .status = AttemptStatus::goes_on, .text = std::string(text)};
    return take_remote_reply(text, attempt) ? std::optional(std::move(attempt)) : std::nullopt;
}

// , delay=00:00:01, mailer=esmtp, pri=1, relay=mx.example.net. [192.0.2.1], dsn=5.1.1, reply=550 No, stat=User unknown
// The class of `dsn` is Sendmail's own word. Before version 8.16 there is no `reply`.
DeliveryAttempt sendmail_attempt(const LogLine& line, std::string_view fields) {
    const std::string_view head = fields.substr(0, std::min(fields.find(", reply="), fields.find(", stat=")));
    std::string_view text = fields.substr(head.size());
    const std::string_view dsn = first_field(head, ", dsn=").value_or("");
    DeliveryAttempt attempt{.time = line.time,
                            .delay = sendmail_delay(first_field(head, ", delay=").value_or("")),
                            .relay = std::string(first_field(head, ", relay=").value_or("none"))};
    attempt.at_greeting = dsn == "5.5.0" && text.ends_with(", stat=Service unavailable");
    if (dsn.starts_with('5')) attempt.status = AttemptStatus::bounced;
    if (dsn.starts_with('2') || (dsn.empty() && text.starts_with(", stat=Sent"))) attempt.status = AttemptStatus::sent;
    if (text.starts_with(", stat=queued")) attempt.status = AttemptStatus::goes_on;

    if (take(text, ", reply="))
        text = text.substr(0, text.rfind(", stat="));
    else if (take(text, ", stat="))
        take(text, "Deferred: ");
    attempt.text = text;
    const bool has_code = text.size() > 3 && parse_number(text.substr(0, 3)) && !attempt.address().empty();
    if (has_code || attempt.status == AttemptStatus::sent) attempt.reply = text;
    return attempt;
}

}  // namespace mailweir::maillog
