#include "maillog/postfix_log.hpp"

#include <utility>

#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "maillog/log_text.hpp"

namespace mailweir::maillog {
namespace {

// More are open only where the log lacks their ends.
constexpr std::size_t max_servers_kept = 10'000;
constexpr std::size_t max_early_actions = 10;
// A transaction that was given up logs no end, and a bounce may get its ID later.
constexpr Duration max_time_to_header = std::chrono::hours(1);

std::string_view instance_of(const LogLine& line) {
    return line.program.substr(0, line.program.find('/'));
}

bool names_no_daemon(const LogLine& line) {
    return instance_of(line) == line.program;
}

bool may_be_of(const LogLine& line, std::string_view daemon) {
    return line.program.ends_with(daemon) || names_no_daemon(line);
}

// Where the logger has cut the daemon's name off, the path of its socket gives LMTP away.
bool is_to_mailbox(const LogLine& line, std::string_view relay) {
    return relay == "local" || relay == "virtual" || line.program.ends_with("/lmtp") ||
           (names_no_daemon(line) && relay.find('/') != std::string_view::npos);
}

std::optional<PostfixAction> action_in(std::string_view text) {
    constexpr std::string_view lead = "; from=";
    std::string_view name = take_word(text);
    if (!name.ends_with(':')) return std::nullopt;
    name.remove_suffix(1);
    const std::string_view stage = take_word(text);
    // The content that matched comes first, and could imitate the fields.
    const auto start = stage == "header" || stage == "body" ? text.rfind(lead) : text.find(lead);
    if (start == std::string_view::npos) return std::nullopt;
    text.remove_prefix(start + lead.size());
    const auto sender = take_address(text);
    if (!sender) return std::nullopt;
    PostfixAction action{std::string(name), std::string(stage), std::string(*sender)};
    if (const auto to = take(text, " to=") ? take_address(text) : std::nullopt) action.recipient = *to;
    return action;
}

void apply_action(const PostfixAction& action, Arrival& arrival) {
    using Outcome = Arrival::Outcome;
    if (arrival.outcome == Outcome::queued) return;  // by smtp_header_checks, on its way out
    // smtpd logs the sender as the client gave it, and cleanup after the rewrite.
    const bool is_of_smtpd = action.stage == "RCPT" || action.stage == "DATA";
    if (is_of_smtpd || !arrival.sender_as_given) arrival.message.sender = action.sender;
    arrival.sender_as_given = arrival.sender_as_given || is_of_smtpd;

    const bool discards = action.name == "milter-discard" && action.stage == "END-OF-MESSAGE";
    if (discards || action.name.ends_with("hold")) {
        arrival.held_recipient = action.recipient;
        arrival.recipient_count = 1;
        arrival.outcome = discards ? Outcome::discarded : Outcome::on_hold;
        arrival.has_content = arrival.has_content || !is_of_smtpd;
        arrival.ended = discards;
    } else if (action.name.ends_with("discard") || (action.name.ends_with("reject") && action.stage != "RCPT")) {
        arrival.outcome = Outcome::refused;
        arrival.ended = true;
    }
}

// disconnect from name[192.0.2.1] ehlo=1 mail=1 rcpt=2/3 data=1 quit=1 commands=6/7
void read_totals(std::string_view text, Connection& connection) {
    while (!text.empty()) {
        std::string_view word = take_word(text);
        if (word.starts_with("data=0/")) connection.took_no_message = true;
        if (!take(word, "rcpt=")) continue;
        const auto taken = parse_number(word.substr(0, word.find('/')));
        if (taken && *taken <= max_recipient_count) connection.recipients_taken = taken;
    }
}

}  // namespace

bool PostfixLog::read(const LogLine& line) {
    std::string_view text = line.text;
    const auto id = take_queue_id(text);
    if (!id) {
        read_without_id(line);
        return true;
    }
    if ((may_be_of(line, "/smtpd") || may_be_of(line, "/qmqpd")) && take(text, "client="))
        return read_client(line, text, arrivals_.open(line, instance_of(line), *id));
    if (may_be_of(line, "/pickup") && take(text, "uid=")) {
        read_pickup(line, text, arrivals_.open(line, instance_of(line), *id));
        return true;
    }

    Arrival* arrival = arrivals_.find(line, instance_of(line), *id);
    if (may_be_of(line, "qmgr") && take(text, "from=")) return read_activation(line, *id, text, arrival);
    if (take(text, "to=")) return read_delivery(line, *id, text, arrival);
    if (take(text, "message-id=")) {
        read_message_id(line, *id, text, arrival);
    } else if (arrival != nullptr && take(text, "removed")) {
        // cleanup gives a reason, as in "removed (canceled)".
        if (!text.empty()) arrival->outcome = Arrival::Outcome::refused;
        arrival->ended = true;
    } else if (auto attempt = postfix_attempt_that_goes_on(line, text)) {
        attempt->queue_id = *id;
        if (arrival != nullptr) attempt->sender = arrival->message.sender;
        attempt->delay =
            arrival == nullptr ? std::chrono::days(1) : line.time - arrival->time + std::chrono::seconds(1);
        arrivals_.watchers().on_attempt(*attempt);
    } else {
        const auto action = action_in(text);
        if (!action) return !text.starts_with("milter-discard: END-OF-MESSAGE ");
        if (arrival == nullptr) arrival = &arrivals_.open_without_origin(line, instance_of(line), *id);
        apply_action(*action, *arrival);
    }
    return true;
}

// Requeue: 8DC3BBDEAF.A29D3 to 5AD9ABDEB5
void PostfixLog::read_mailscanner(const LogLine& line) {
    std::string_view text = line.text;
    if (!take(text, "Requeue: ")) return;
    const std::string_view old_name = take_word(text);
    if (!take(text, "to ")) return;
    Arrival* earlier = arrivals_.find(line, "", old_name.substr(0, old_name.find('.')));
    if (earlier == nullptr) return;
    earlier->ended = true;
    // The queue manager may have been first to log it.
    const std::string_view id = take_word(text);
    Arrival* sequel = arrivals_.find(line, earlier->instance, id);
    if (sequel == nullptr || sequel->has_origin) sequel = &arrivals_.open_without_origin(line, earlier->instance, id);
    Arrivals::add_sequel(earlier, *sequel);
    arrivals_.watchers().on_new_id(earlier->queue_id, id);
}

PostfixLog::Server* PostfixLog::server_of(const LogLine& line) {
    const auto found = servers_.find({std::string(line.host), std::string(line.pid)});
    return found == servers_.end() ? nullptr : &found->second;
}

void PostfixLog::read_without_id(const LogLine& line) {
    if (!may_be_of(line, "/smtpd") || line.pid.empty()) return;
    std::string_view text = line.text;
    if (take(text, "connect from ")) {
        if (servers_.size() >= max_servers_kept) servers_.clear();
        servers_[{std::string(line.host), std::string(line.pid)}] = {};
        return;
    }
    Server* server = server_of(line);
    if (server == nullptr) return;
    if (take(text, "disconnect from ")) {
        read_totals(text, *server->connection);
        servers_.erase({std::string(line.host), std::string(line.pid)});
    } else if (auto action = take(text, "NOQUEUE: ") ? action_in(text) : std::nullopt) {
        if (action->name.ends_with("reject"))
            server->early_actions.clear();
        else if (action->stage == "RCPT" && server->early_actions.size() < max_early_actions)
            server->early_actions.push_back(std::move(*action));
    }
}

// client=name[192.0.2.1], sasl_method=PLAIN, sasl_username=alice
bool PostfixLog::read_client(const LogLine& line, std::string_view text, Arrival& arrival) {
    arrival.message.client = client_address_in(text.substr(0, text.find(',')));
    arrival.message.user = first_field(text, ", sasl_username=").value_or("");
    arrival.released = line.program.ends_with("/mailweir/smtpd");
    arrival.service_unknown = names_no_daemon(line);
    // It comes from a filter's XFORWARD.
    if (const auto earlier = first_field(text, ", orig_queue_id="))
        arrival.repeat = arrival.has_origin = arrivals_.has_seen(*earlier);
    if (Server* server = server_of(line)) {
        arrival.connection = server->connection;
        ++arrival.connection->transactions;
        for (const PostfixAction& action : std::exchange(server->early_actions, {})) apply_action(action, arrival);
    }
    return !arrival.message.client.empty();
}

// uid=0 from=<root>, and after postsuper -r, which passes no milter, also orig_id=8A61BA7212F
void PostfixLog::read_pickup(const LogLine& line, std::string_view text, Arrival& arrival) {
    arrival.message.local = true;
    arrival.message.client = "127.0.0.1";  // as Postfix tells a milter
    std::string_view last_word = text.substr(text.rfind(' ') + 1);
    if (!take(last_word, "orig_id=") || !is_word(last_word, "")) return;
    arrivals_.watchers().on_new_id(last_word, arrival.queue_id);
    Arrival* earlier = arrivals_.find(line, arrival.instance, last_word);
    if (earlier != nullptr && earlier != &arrival) earlier->ended = true;
    arrival.has_origin = arrivals_.has_seen(last_word);
    if (arrival.has_origin) Arrivals::add_sequel(earlier, arrival);
}

void PostfixLog::read_message_id(const LogLine& line, std::string_view queue_id, std::string_view text,
                                 Arrival* arrival) {
    if (arrival == nullptr) return;
    if (arrival->time + max_time_to_header < line.time) {
        arrival->ended = true;
        arrivals_.open_without_origin(line, instance_of(line), queue_id);
        return;
    }
    arrival->has_content = true;
    arrivals_.set_message_id(*arrival, text);
}

// from=<alice@example.org>, size=425, nrcpt=3 (queue active)
bool PostfixLog::read_activation(const LogLine& line, std::string_view queue_id, std::string_view text,
                                 Arrival* arrival) {
    const auto sender = take_address(text);
    if (sender && text.starts_with(", status=")) {
        arrivals_.watchers().on_expiry(queue_id);
        return true;
    }
    const auto size = parse_number(first_field(text, ", size=").value_or(""));
    std::string_view rest = first_field(text, ", nrcpt=").value_or("");
    const auto count = parse_number(take_word(rest));
    if (!sender || !size || !count || *count > max_recipient_count) return false;
    if (arrival == nullptr) arrival = &arrivals_.open_without_origin(line, instance_of(line), queue_id);
    if (arrival->outcome == Arrival::Outcome::queued) return true;  // each retry logs it again
    if (!arrival->sender_as_given) arrival->message.sender = *sender;
    arrival->message.size = *size;
    arrival->recipient_count = *count;
    arrival->outcome = Arrival::Outcome::queued;
    return true;
}

// to=<bob@example.net>, orig_to=<team@example.org>, relay=..., status=sent (250 2.0.0 Ok: queued as 8A61BA7212F)
bool PostfixLog::read_delivery(const LogLine& line, std::string_view queue_id, std::string_view text,
                               Arrival* arrival) {
    const auto expanded = take_address(text);
    const auto given = take(text, ", orig_to=") ? take_address(text) : expanded;
    if (!expanded || !given) return false;
    const std::string_view status = text.substr(std::min(text.find(", status="), text.size()));
    const std::string_view relay = first_field(text, ", relay=").value_or("");
    const bool sent = status.starts_with(", status=sent ") && relay != "none";  // The discard transport has no relay.
    Arrival::Handover handover = handover_by(line, "", relay, status);
    DeliveryAttempt attempt = postfix_attempt(line, text);
    attempt.queue_id = queue_id;
    if (arrival != nullptr) attempt.sender = arrival->message.sender;
    attempt.given = *given;
    attempt.expanded = *expanded;
    attempt.to_mailbox = is_to_mailbox(line, relay);
    handover.to_mailbox = attempt.is_surely_to_mailbox();
    attempt.is_forward = *given != *expanded && normal_domain(domain_of(*given)) != normal_domain(domain_of(*expanded));
    const OutcomeKind blame = arrivals_.watchers().on_attempt(attempt);

    // cleanup bounces the sendmail command's mail after it has refused it.
    if (arrival == nullptr && relay == "none" && status.starts_with(", status=bounced")) return true;
    if (arrival == nullptr) arrival = &arrivals_.open_without_origin(line, instance_of(line), queue_id);
    arrival->has_content = true;
    arrivals_.add_recipient(
        *arrival, {std::string(*given), std::string(*expanded), handover.route, sent, blame, attempt.to_mailbox});
    if (!status.starts_with(", status=deferred")) ++arrival->recipients_done;
    if (sent) arrivals_.note_handover(*arrival, std::move(handover));
    return true;
}

}  // namespace mailweir::maillog
