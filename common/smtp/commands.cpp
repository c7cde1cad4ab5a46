#include "common/smtp/commands.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "common/net/host_name.hpp"
#include "common/net/network.hpp"

namespace mailweir {
namespace {

constexpr std::size_t max_name_length = 255;

bool is_token(std::string_view text) {
    return !text.empty() && std::ranges::none_of(text, [](char c) { return c == ' ' || is_control(c); });
}

// Postfix refuses the whole of XCLIENT over a name that it does not like.
bool is_client_name(std::string_view name) {
    return is_host_name(name) && name != "unknown";
}

// Postfix measures a value of XCLIENT once it is encoded. One that is too long is cut between two characters.
std::string xclient_value(std::string_view text) {
    std::string encoded;
    std::size_t whole = 0;
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        if ((byte & 0xc0U) != 0x80U || whole == 0) whole = encoded.size();
        encoded += c > ' ' && c < '\x7f' && c != '+' && c != '=' ? std::string(1, c) : fmt::format("+{:02X}", byte);
        if (encoded.size() > max_name_length) return encoded.substr(0, whole);
    }
    return encoded.empty() ? "[UNAVAILABLE]" : encoded;
}

void add_argument(std::string& command, std::string_view name, std::string_view value) {
    if (is_token(value)) command += fmt::format(" {}={}", name, value);
}

bool has_address(const Outgoing& outgoing, bool (*test)(std::string_view)) {
    return test(outgoing.sender) ||
           std::ranges::any_of(outgoing.recipients, [&](const auto& recipient) { return test(recipient.mailbox); });
}

bool has_international_address(const Outgoing& outgoing) {
    return has_address(outgoing, [](std::string_view mailbox) { return !is_ascii(mailbox); });
}

}  // namespace

Extensions Extensions::of(const Reply& ehlo) {
    Extensions offered;
    for (std::size_t i = 1; i < ehlo.lines.size(); ++i) {
        const std::string line = lower_case(trim(ehlo.lines[i]));
        const std::vector<std::string_view> words = split(line, ' ');
        if (words[0] == "pipelining") offered.pipelining = true;
        if (words[0] == "8bitmime") offered.eight_bit_mime = true;
        if (words[0] == "smtputf8") offered.smtputf8 = true;
        if (words[0] == "dsn") offered.dsn = true;
        if (words[0] == "starttls") offered.starttls = true;
        if (words[0] == "requiretls") offered.requiretls = true;
        if (words[0] == "xverp") offered.verp = true;
        if (words[0] == "vrfy") offered.vrfy = true;
        if (words[0] == "auth") offered.auth = std::set<std::string>(words.begin() + 1, words.end());
        if (words[0] == "xclient") offered.xclient = std::set<std::string>(words.begin() + 1, words.end());
    }
    return offered;
}

bool is_sendable(std::string_view mailbox) {
    bool in_string = false;
    bool escaped = false;
    for (const char c : mailbox) {
        if (is_control(c) || (!in_string && !escaped && (c == '>' || c == ' '))) return false;
        if (c == '"' && !escaped) in_string = !in_string;
        escaped = !escaped && c == '\\';
    }
    return !in_string && !escaped;
}

std::string missing_extension(const Outgoing& outgoing, const Extensions& offered) {
    if (outgoing.options.smtputf8 && !offered.smtputf8 &&
        (has_international_address(outgoing) || (outgoing.stored && !is_ascii(outgoing.stored->headers()))))
        return "SMTPUTF8";
    if (equal_ignoring_case(outgoing.options.body, "8BITMIME") && outgoing.eight_bit && !offered.eight_bit_mime)
        return "8BITMIME";
    if (outgoing.options.requiretls && !offered.requiretls) return "REQUIRETLS";
    return "";
}

std::string ehlo_command(std::string_view name, std::string_view fallback) {
    const bool usable = is_token(name) && is_ascii(name) && name.size() <= max_name_length;
    return fmt::format("EHLO {}", usable ? name : fallback);
}

std::vector<std::string> xclient_commands(const ClientIdentity& client, const Extensions& offered) {
    constexpr std::size_t max_command_length = 510;  // RFC 5321, 4.5.3.1.4, less the line end
    const auto network = Network::parse(client.address);
    std::string address = network ? network->text() : "";
    if (network && !network->is_ipv4()) address = "IPV6:" + address;
    const std::string name = is_client_name(client.name) ? client.name : "";
    const auto argument = [&](std::string_view attribute, std::string_view value) {
        return offered.xclient.contains(lower_case(attribute)) ? fmt::format(" {}={}", attribute, xclient_value(value))
                                                               : std::string();
    };

    // The last three stay together: after ADDR Postfix may allow no further XCLIENT, and each one ends a login.
    std::vector<std::string> commands;
    for (const std::string& arguments :
         {argument("NAME", name), argument("REVERSE_NAME", is_client_name(client.ptr) ? client.ptr : name),
          argument("ADDR", address) + argument("PORT", parse_number(client.port) ? client.port : "") +
              argument("LOGIN", client.login)}) {
        if (arguments.empty()) continue;
        if (commands.empty() || commands.back().size() + arguments.size() > max_command_length)
            commands.emplace_back("XCLIENT");
        commands.back() += arguments;
    }
    return commands;
}

std::string mail_command(const Outgoing& outgoing, const Extensions& offered) {
    std::string command = fmt::format("MAIL FROM:<{}>", outgoing.sender);
    if (offered.eight_bit_mime) add_argument(command, "BODY", outgoing.options.body);
    // The sendmail command cannot ask for SMTPUTF8, and the MTA works it out from the addresses.
    const bool implied = has_international_address(outgoing) &&
                         !has_address(outgoing, [](std::string_view mailbox) { return !is_utf8(mailbox); });
    if (offered.smtputf8 && (outgoing.options.smtputf8 || implied)) command += " SMTPUTF8";
    if (offered.requiretls && outgoing.options.requiretls) command += " REQUIRETLS";
    if (const auto& verp = outgoing.options.verp; verp && offered.verp)
        command += is_token(*verp) ? " XVERP=" + *verp : " XVERP";
    if (offered.dsn) {
        add_argument(command, "RET", outgoing.options.ret);
        add_argument(command, "ENVID", outgoing.options.envid);
    }
    return command;
}

std::string rcpt_command(const Outgoing::Recipient& recipient, const Extensions& offered) {
    std::string command = fmt::format("RCPT TO:<{}>", recipient.mailbox);
    if (offered.dsn) {
        add_argument(command, "NOTIFY", recipient.options.notify);
        add_argument(command, "ORCPT", recipient.options.orcpt);
    }
    return command;
}

}  // namespace mailweir
