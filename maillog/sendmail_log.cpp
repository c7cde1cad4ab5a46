#include "maillog/sendmail_log.hpp"

#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "maillog/log_text.hpp"

namespace mailweir::maillog {
namespace {

constexpr Duration max_idle_time = std::chrono::hours(1);  // Sendmail's own wait for a command

struct LoggedRecipient {
    std::string mailbox;
    bool is_as_given = false;  // one without brackets is what an alias expanded to, which a milter does not see
};

// Also takes the controlling address, so that no text of the sender's is left.
std::vector<LoggedRecipient> take_recipients(std::string_view& text) {
    std::vector<LoggedRecipient> recipients;
    do {
        const auto address = take_address(text);
        const std::string_view rest = text.substr(0, text.find(','));
        recipients.push_back({address ? mailbox_of(*address) : std::string(rest), address.has_value()});
        text.remove_prefix(rest.size());
    } while (!text.starts_with(", ") && take(text, ","));
    if (take(text, ", ctladdr=")) take_address(text);
    return recipients;
}

// (archiver) add: rcpt: <archive@example.org>
void read_added_recipient(std::string_view text, Arrival& arrival) {
    if (text.starts_with('(')) take_word(text);
    if (take(text, "add: rcpt: ")) arrival.added.push_back(mailbox_of(text));
}

}  // namespace

bool SendmailLog::read(const LogLine& line) {
    std::string_view text = line.text;
    if (take(text, "AUTH=server")) return read_login(line, text);
    const auto id = take_queue_id(text);
    if (!id) return true;
    if (take(text, "from=")) return read_sender(line, *id, text);
    Arrival* arrival = arrivals_.find(line, "", *id);
    if (take(text, "to=")) {
        read_attempt(line, *id, text, arrival);
        return true;
    }
    if (arrival == nullptr) return true;
    if (text == "Milter: data, discard") {
        arrival->outcome = Arrival::Outcome::discarded;
    } else if (text.starts_with("Milter: data, reject=") || text == "discarded") {
        if (!arrival->is_accepted()) arrival->outcome = Arrival::Outcome::refused;
        arrival->ended = true;
    } else if (take(text, "Milter ")) {
        read_added_recipient(text, *arrival);
    } else {
        read_parts(line, text, *arrival);
    }
    return true;
}

// A queue group gives "split: maxrcpts=2, rcpts=5, count=2, ids=6BRDEj0v006364; 6BRDEj0w006364", and an alias with an
// owner "6BRDEjUe006363: clone: owner=list-owner".
void SendmailLog::read_parts(const LogLine& line, std::string_view text, Arrival& arrival) {
    std::string_view ids;
    if (text.starts_with("split: "))
        ids = text.substr(text.rfind('=') + 1);
    else if (const auto id = take_queue_id(text); id && text.starts_with("clone: "))
        ids = *id;
    for (const std::string_view id : split(ids, ';')) {
        if (!is_word(trim(id), "")) continue;
        Arrivals::add_sequel(&arrival, arrivals_.open_without_origin(line, "", trim(id)));
        arrivals_.watchers().on_new_id(arrival.queue_id, trim(id));
    }
}

// AUTH=server, relay=name [192.0.2.1], authid=alice, mech=PLAIN, bits=0
bool SendmailLog::read_login(const LogLine& line, std::string_view text) {
    const auto relay = first_field(text, ", relay=");
    const auto user = first_field(text, ", authid=");
    if (!relay || !user) return false;
    if (line.time > logins_swept_ + max_idle_time) {
        std::erase_if(logins_, [&](const auto& entry) { return entry.second.used < logins_swept_; });
        logins_swept_ = line.time;
    }
    logins_[{std::string(line.host), std::string(line.pid)}] = {from_xtext(*user),
                                                                std::string(client_address_in(*relay)), line.time};
    return true;
}

// from=<alice@example.org>, size=183, class=0, nrcpts=3, msgid=<...>, proto=ESMTPA, daemon=MTA, relay=name [192.0.2.1]
bool SendmailLog::read_sender(const LogLine& line, std::string_view queue_id, std::string_view text) {
    auto sender = take_address(text);
    if (!sender) sender = text.substr(0, text.find(", size="));
    const auto size = parse_number(first_field(text, ", size=").value_or(""));
    const auto count = parse_number(first_field(text, ", nrcpts=").value_or(""));
    if (!size || !count || *count > max_recipient_count) return false;
    // Search from the end, since the Message-ID before these fields is the sender's text and could imitate them.
    const auto daemon = last_field(text, ", daemon=");
    if (!daemon || *count == 0) return true;

    Arrival& arrival = arrivals_.open(line, "", queue_id);
    Message& message = arrival.message;
    message.sender = mailbox_of(*sender);
    message.size = *size;
    message.client = client_address_in(last_field(text, ", relay=").value_or(""));
    message.user = user_of(line, message.client, last_field(text, ", proto=").value_or(""));
    message.local = daemon == local_listener;
    arrival.released = daemon == "mailweir";
    arrival.recipient_count = *count;
    arrival.has_content = *size > 0 && first_field(text, ", msgid=");
    arrivals_.set_message_id(arrival, first_field(text, ", msgid=").value_or(""));
    return true;
}

// to=<bob@example.net>,<carol@example.net>, delay=00:00:00, mailer=relay, ..., stat=Sent (2.0.0 Ok)
void SendmailLog::read_attempt(const LogLine& line, std::string_view queue_id, std::string_view text,
                               Arrival* arrival) {
    const std::vector<LoggedRecipient> recipients = take_recipients(text);
    // Refused mail has such a line too, but no mailer.
    const auto mailer = first_field(text.substr(0, text.find(", stat=")), ", mailer=");
    if (arrival != nullptr)
        arrival->outcome = std::max(arrival->outcome, mailer ? Arrival::Outcome::queued : Arrival::Outcome::refused);
    if (!mailer) return;
    DeliveryAttempt attempt = sendmail_attempt(line, text);
    attempt.queue_id = queue_id;
    if (arrival != nullptr) attempt.sender = arrival->message.sender;
    attempt.to_mailbox = mailer == "local" || mailer->starts_with("cyrus");
    const bool sent = attempt.status == DeliveryAttempt::Status::sent;
    Arrival::Handover handover = handover_by(line, *mailer, attempt.relay, attempt.reply);
    handover.to_mailbox = attempt.to_mailbox;
    for (const auto& [mailbox, is_as_given] : recipients) {
        attempt.given = attempt.expanded = mailbox;
        attempt.is_forward = !is_as_given;
        const OutcomeKind blame = arrivals_.watchers().on_attempt(attempt);
        if (arrival != nullptr && is_as_given)
            arrivals_.add_recipient(*arrival, {mailbox, mailbox, handover.route, sent, blame, attempt.to_mailbox});
    }
    if (arrival != nullptr && sent) arrivals_.note_handover(*arrival, std::move(handover));
}

std::string SendmailLog::user_of(const LogLine& line, std::string_view client, std::string_view protocol) {
    const bool shows_login = protocol.ends_with('A');
    protocol_shows_login_ = protocol_shows_login_ || shows_login;
    const auto found = logins_.find({std::string(line.host), std::string(line.pid)});
    if (found == logins_.end()) return "";
    // Process IDs are reused, so the login must also match in client, time and protocol.
    Login& login = found->second;
    if (login.client != client || login.used + max_idle_time < line.time || shows_login != protocol_shows_login_)
        return "";
    login.used = line.time;
    return login.user;
}

}  // namespace mailweir::maillog
