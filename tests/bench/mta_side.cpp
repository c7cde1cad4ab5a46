#include "tests/bench/mta_side.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>

#include <boost/endian/conversion.hpp>
#include <fmt/format.h>
#include <libmilter/mfapi.h>

#include "common/base/text.hpp"
#include "common/net/endpoint.hpp"

namespace mailweir::bench {
namespace {

constexpr std::chrono::seconds patience(300);

std::string big_endian(std::size_t number) {
    std::array<unsigned char, 4> bytes{};
    boost::endian::store_big_u32(bytes.data(), static_cast<std::uint32_t>(number));
    return {bytes.begin(), bytes.end()};
}

std::uint32_t number_at(const std::string& bytes, std::size_t offset) {
    return boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(&bytes.at(offset + 3) - 3));
}

std::string words(std::initializer_list<std::string_view> list) {
    std::string all;
    for (const std::string_view word : list) all.append(word).push_back('\0');
    return all;
}

Descriptor connect_loopback(std::uint16_t port) {
    Descriptor socket(::socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    const int on = 1;
    const timeval timeout{patience.count()};
    ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return Descriptor();
    return socket;
}

}  // namespace

Wire::Wire(const std::string& address)
    : socket_(address.starts_with('/') ? connect_unix(address, patience)
                                       : connect_loopback(static_cast<std::uint16_t>(std::stoi(address)))) {
    if (!socket_) throw_errno("connect to", address);
}

void Wire::flush() {
    while (!output_.empty()) {
        const ssize_t sent = ::send(socket_.get(), output_.data(), output_.size(), MSG_NOSIGNAL);
        if (sent < 0) throw_errno("write to", "the limiter");
        output_.erase(0, static_cast<std::size_t>(sent));
    }
}

void Wire::receive() {
    flush();
    std::array<char, 1024> bytes{};
    const ssize_t got = ::recv(socket_.get(), bytes.data(), bytes.size(), 0);
    if (got <= 0) throw std::runtime_error("the limiter has hung up, or does not answer");
    input_.append(bytes.data(), static_cast<std::size_t>(got));
}

std::string Wire::read(std::size_t length) {
    while (input_.size() < length) receive();
    std::string bytes = input_.substr(0, length);
    input_.erase(0, length);
    return bytes;
}

std::string Wire::read_through(std::string_view end) {
    while (input_.find(end) == std::string::npos) receive();
    return read(input_.find(end) + end.size());
}

MilterClient::MilterClient(const std::string& address) : wire_(address) {
    queue(SMFIC_OPTNEG, big_endian(SMFI_PROT_VERSION) + big_endian(SMFI_CURR_ACTS) + big_endian(SMFI_CURR_PROT));
    steps_ = number_at(reply(), 9);
    queue(SMFIC_MACRO, SMFIC_CONNECT + words({"j", "mx.example.org", "{daemon_name}", "mx.example.org"}));
    step(SMFIC_CONNECT, words({"client.example.org"}) + SMFIA_INET + "\x80\x01" + words({"192.0.2.1"}), SMFIP_NOCONNECT,
         SMFIP_NR_CONN);
    step(SMFIC_HELO, words({"client.example.org"}), SMFIP_NOHELO, SMFIP_NR_HELO);
}

std::string MilterClient::send(const Mail& mail) {
    const std::string recipient = "to" + mail.id + "@example.net";
    verdict_ = 0;
    queue(SMFIC_MACRO,
          SMFIC_MAIL + words({"{auth_authen}", mail.login, "{mail_addr}", mail.sender, "{mailweir_way_in}",
                              "process=smtpd;service=submission;mail_name=Postfix;login_header=no;tls_header=no"}));
    step(SMFIC_MAIL, words({'<' + mail.sender + '>'}), SMFIP_NOMAIL, SMFIP_NR_MAIL);
    step(SMFIC_RCPT, words({'<' + recipient + '>'}), SMFIP_NORCPT, SMFIP_NR_RCPT);
    step(SMFIC_DATA, "", SMFIP_NODATA, SMFIP_NR_DATA);
    const auto header = [&](std::string_view name, const std::string& value) {
        step(SMFIC_HEADER, words({name, (steps_ & SMFIP_HDR_LEADSPC) != 0 ? ' ' + value : value}), SMFIP_NOHDRS,
             SMFIP_NR_HDR);
    };
    header("From", mail.sender);
    header("To", recipient);
    header("Date", "Thu, 1 Jan 2026 00:00:00 +0000");
    header("Message-ID", '<' + mail.id + "@example.org>");
    header("Subject", "Benchmark");
    step(SMFIC_EOH, "", SMFIP_NOEOH, SMFIP_NR_EOH);
    for (std::size_t i = 0; i < mail.chunks; ++i) {
        if (i > 0) wire_.flush();
        step(SMFIC_BODY, mail.chunk, SMFIP_NOBODY, SMFIP_NR_BODY);
    }
    if (mail.before_end) mail.before_end();
    if (verdict_ == 0) queue(SMFIC_MACRO, SMFIC_BODYEOB + words({"i", mail.id}));
    step(SMFIC_BODYEOB, "", 0, 0);
    queue(SMFIC_ABORT, "");
    if (verdict_ == SMFIR_DISCARD) return "hold";
    return verdict_ == 0 || verdict_ == SMFIR_ACCEPT ? "accept" : "refuse";
}

void MilterClient::quit() {
    queue(SMFIC_QUIT, "");
    wire_.flush();
}

void MilterClient::queue(char command, std::string_view data) {
    wire_.queue(big_endian(data.size() + 1) + command);
    wire_.queue(data);
}

std::string MilterClient::reply() {
    return wire_.read(number_at(wire_.read(4), 0));
}

void MilterClient::step(char command, std::string_view data, unsigned long declined, unsigned long unanswered) {
    constexpr std::array verdicts{SMFIR_ACCEPT, SMFIR_DISCARD, SMFIR_REJECT, SMFIR_TEMPFAIL, SMFIR_REPLYCODE};
    if (verdict_ != 0 || (steps_ & declined) != 0) return;
    queue(command, data);
    // Changes to the message may come before the answer.
    while ((steps_ & unanswered) == 0 && verdict_ == 0) {
        const char answer = reply().at(0);
        if (answer == SMFIR_CONTINUE || answer == SMFIR_SKIP) break;
        if (std::ranges::count(verdicts, answer) > 0) verdict_ = answer;
    }
}

std::string PolicyClient::send(const Mail& mail) {
    wire_.queue(
        fmt::format("request=smtpd_access_policy\nprotocol_state=RCPT\nprotocol_name=ESMTP\n"
                    "client_address=192.0.2.1\nclient_name=client.example.org\nsender={0}\nsasl_username={0}\n"
                    "recipient=to{1}@example.net\nrecipient_count=1\ninstance={1}\nsize={2}\n\n",
                    mail.sender, mail.id, mail.chunk.size() * mail.chunks));
    return lower_case(wire_.read_through("\n\n")).starts_with("action=dunno") ? "accept" : "refuse";
}

}  // namespace mailweir::bench
