#include "replay/logs/postfix_log.hpp"

#include "common/base/text.hpp"
#include "replay/logs/log_text.hpp"

namespace mailweir::replay {
namespace {

// client=name[192.0.2.1], sasl_method=PLAIN, sasl_username=alice
bool read_client(const LogLine& line, std::string_view text, Arrival& arrival) {
    arrival.message.client = client_address_in(text.substr(0, text.find(',')));
    arrival.message.user = first_field(text, ", sasl_username=").value_or("");
    arrival.released = line.program.ends_with("/mailweir/smtpd");
    arrival.repeat = first_field(text, ", orig_queue_id=").has_value();  // from a filter's XFORWARD
    return !arrival.message.client.empty();
}

// from=<alice@example.org>, size=425, nrcpt=3 (queue active)
bool read_activation(std::string_view text, Arrival* arrival) {
    const auto sender = take_address(text);
    if (sender && text.starts_with(", status=")) return true;  // it has expired
    const auto size = parse_number(first_field(text, ", size=").value_or(""));
    std::string_view rest = first_field(text, ", nrcpt=").value_or("");
    const auto count = parse_number(take_word(rest));
    if (!sender || !size || !count || *count > max_recipient_count) return false;
    if (arrival == nullptr || arrival->accepted) return true;  // each retry logs it again
    arrival->message.sender = *sender;
    arrival->message.size = *size;
    arrival->recipient_count = *count;
    arrival->accepted = true;
    return true;
}

// to=<bob@example.net>, orig_to=<team@example.org>, relay=..., status=sent (250 2.0.0 Ok: queued as 8A61BA7212F)
bool read_delivery(const LogLine& line, std::string_view text, Arrival* arrival, Arrivals& arrivals) {
    const auto expanded = take_address(text);
    const auto given = take(text, ", orig_to=") ? take_address(text) : expanded;
    if (!expanded || !given) return false;
    if (arrival != nullptr) {
        arrivals.add_recipient(*arrival, *given, *expanded);
        arrival->piped = arrival->piped || line.program.ends_with("/pipe");
    }
    if (const auto reply = text.find(", status=sent "); reply != std::string_view::npos)
        arrivals.note_reply(arrival, text.substr(reply), line.time);
    return true;
}

// milter triggers DISCARD action; from=<alice@example.org> to=<bob@example.net>
// That is how mail that mailweir holds looks. Only the last recipient is named.
bool read_discard(std::string_view text, Arrival& arrival, Arrivals& arrivals) {
    constexpr std::string_view lead = "; from=";
    const auto start = text.find(lead);
    if (start == std::string_view::npos) return false;
    text.remove_prefix(start + lead.size());
    const auto sender = take_address(text);
    if (!sender) return false;
    arrival.message.sender = *sender;
    arrival.recipient_count = 1;
    if (const auto to = take(text, " to=") ? take_address(text) : std::nullopt)
        arrivals.add_recipient(arrival, *to, *to);
    arrival.accepted = arrival.ended = true;
    return true;
}

}  // namespace

bool read_postfix_line(const LogLine& line, Arrivals& arrivals) {
    std::string_view text = line.text;
    const auto id = take_queue_id(text);
    if (!id) return true;
    const std::string_view instance = line.program.substr(0, line.program.find('/'));
    const bool picked_up = line.program.ends_with("/pickup") && text.starts_with("uid=");
    if (picked_up || (line.program.ends_with("/smtpd") && take(text, "client="))) {
        Arrival& arrival = arrivals.open(line, instance, *id);
        arrival.count_is_expanded = true;
        if (!picked_up) return read_client(line, text, arrival);
        arrival.message.local = true;
        arrival.message.client = "127.0.0.1";  // as Postfix tells a milter
        return true;
    }

    Arrival* arrival = arrivals.find(line, instance, *id);
    if (line.program.ends_with("qmgr") && take(text, "from=")) return read_activation(text, arrival);
    if (take(text, "to=")) return read_delivery(line, text, arrival, arrivals);
    if (arrival == nullptr) return true;
    if (take(text, "milter-discard: END-OF-MESSAGE ")) return read_discard(text, *arrival, arrivals);
    if (take(text, "message-id=")) arrivals.set_message_id(*arrival, text);
    if (text == "removed" || text.starts_with("milter-reject: END-OF-MESSAGE ")) arrival->ended = true;
    return true;
}

}  // namespace mailweir::replay
