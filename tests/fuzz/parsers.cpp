#include "tests/fuzz/parsers.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "common/mail/message_text.hpp"
#include "common/mail/mime.hpp"
#include "common/mail/report.hpp"
#include "common/net/endpoint.hpp"
#include "common/redis/settings.hpp"
#include "common/smtp/commands.hpp"
#include "common/smtp/data_encoder.hpp"
#include "limiter/model/key_pattern.hpp"
#include "maillog/mail_log.hpp"
#include "maillog/merged_logs.hpp"
#include "maillog/reply_table.hpp"
#include "spool/spool_file.hpp"

namespace mailweir::fuzz {
namespace {

void require(bool holds, const char* claim) {
    if (!holds) throw std::logic_error(claim);
}

template <class Refusal>
void may_refuse(const std::function<void()>& work) {
    try {
        work();
    } catch (const Refusal&) {  // NOLINT(bugprone-empty-catch): that is the right answer to bad input
    }
}

bool is_one_line(std::string_view text) {
    return std::ranges::none_of(text, is_control);
}

void with_file(std::string_view bytes, const std::function<void(const std::string& path)>& work) {
    const Descriptor memory(::memfd_create("input", MFD_CLOEXEC));
    require(::write(memory.get(), bytes.data(), bytes.size()) == std::ssize(bytes), "the input is written");
    work(fmt::format("/proc/self/fd/{}", memory.get()));
}

void addresses(std::string_view text) {
    const std::string mailbox = mailbox_of(text);
    require(!is_sendable(mailbox) || is_one_line(rcpt_command({mailbox}, {})), "an address stays in its command");
    const Message message{.sender = mailbox, .user = std::string(text), .client = std::string(text)};
    const AddressOptions options{"+-", "example.org"};
    const Per per{KeyField::parse("sender"), KeyField::parse("user")};
    if (const auto key = key_of(per, Origin(message, options), "")) {
        require(key->size() < 1100, "a key is bounded");
        require(per_of(*key) == per, "no value passes for another part of the key");
        require(KeyPattern::parse(key_as_typed(*key), options).key() == key, "a key that is shown means only itself");
    }
    try {
        for (const KeyPattern& reading : readings_of(text, {per, {KeyField::parse("client")}}, options))
            for (const Pattern& part : reading.parts)
                require(part.matches(part.example(options).value_or("")), "a pattern matches something");
    } catch (const BadValue&) {  // NOLINT(bugprone-empty-catch): most text is no pattern
    }
    if (const auto network = Network::parse(text))
        require(Network::parse(network->text()) == network, "a network reads back");
    const std::string subject = printable(decoded_header(text));
    require(is_utf8(subject) && is_one_line(subject) && is_ascii(encoded_header(subject)), "a subject stays text");
}

void messages(std::string_view bytes) {
    const MessageText found = text_of(bytes);
    require(is_utf8(found.text.value_or("")), "a message's text is UTF-8");
    for (const MessageText::Part& part : found.parts)
        require(is_ascii(part.type) && is_one_line(part.name) && part.size <= bytes.size(), "a part is sound");
}

void units(std::string_view text) {
    may_refuse<BadValue>([&] {
        const Duration duration = parse_duration(text);
        require(duration >= Duration() && duration <= std::chrono::days(36600), "a duration is in range");
        require(parse_duration(format_duration(duration)) == std::chrono::ceil<std::chrono::seconds>(duration),
                "a duration reads back");
    });
    may_refuse<BadValue>([&] { require(parse_size(text) <= Bytes{4096} << 40U, "a size is in range"); });
    may_refuse<BadValue>([&] { Endpoint::parse(text, "/"); });
    may_refuse<BadValue>([&] { RedisSettings::parse(text); });
}

void read_spool_file(std::string_view bytes) {
    with_file(bytes, [](const std::string& path) {
        may_refuse<DamagedFile>([&] {
            SpoolFile file(path);
            std::ignore = file.headers();
            while (!file.at_end()) file.read();
            std::ignore = file.envelope();
        });
    });
}

void spool_files(std::string_view bytes) {
    read_spool_file(bytes);
    // Chance will not get a checksum right, so the bytes are also sealed as they are, as content and as envelope.
    const std::string seal = Checksum::of(bytes).bytes();
    read_spool_file(fmt::format("{0}{1}{1}{2}{2}", spool_heading, bytes, seal));

    DataEncoder encoder;
    std::string data = "\r\n";
    encoder.encode(bytes.substr(0, bytes.size() / 2), data);
    encoder.encode(bytes.substr(bytes.size() / 2), data);
    encoder.finish(data);
    for (const char* end : {"\n.\n", "\r.\r", "\r.\n", "\n.\r"})
        require(data.find(end) >= data.size() - 4, "content cannot end the data");
}

void smtp_replies(std::string_view bytes) {
    ReplyParser parser;
    may_refuse<StreamError>([&] {
        for (const std::string_view piece : {bytes.substr(0, bytes.size() / 2), bytes.substr(bytes.size() / 2)}) {
            parser.feed(piece);
            while (const auto reply = parser.next()) {
                require(is_one_line(reply->text()) && is_word(reply->status(), "."), "a reply stays text");
                Extensions::of(*reply);
            }
        }
    });
}

void logs(std::string_view bytes) {
    with_file(bytes, [](const std::string& path) {
        may_refuse<Failure>([&] {
            TimePoint last = TimePoint::min();
            maillog::Arrivals arrivals(
                [&](const maillog::LoggedMail& logged) {
                    require(std::exchange(last, logged.arrived) <= logged.arrived, "mail comes in order");
                },
                [](std::string_view recipient) { return recipient.starts_with("archive@"); },
                {[&](const maillog::DeliveryAttempt& attempt) {
                    require(attempt.delay >= Duration() && attempt.host().find('[') == std::string::npos,
                            "an attempt is sound");
                    return maillog::ReplyTable().meaning_of(attempt).blame;
                }});
            maillog::MergedLogs merged({path}, &maillog::LogFile::modified);
            maillog::MailLog mail(arrivals);
            while (const maillog::LogLine* line = merged.next()) mail.read(*line);
            arrivals.pass_on_all();
        });
    });
}

void reports(std::string_view bytes) {
    const MailReport report = read_report(bytes);
    require(report.recipients.size() <= 1000 && report.message_id.size() <= 200, "a report is bounded");
    require(report.recipients.empty() || !report.message_id.empty(), "a report names a message");
    for (const MailReport::Recipient& recipient : report.recipients) {
        require(recipient.reply.empty() == report.is_complaint, "only a failure has a reply");
        const maillog::DeliveryAttempt attempt{.status = maillog::DeliveryAttempt::Status::bounced,
                                               .reply = recipient.reply};
        require(maillog::ReplyTable().meaning_of(attempt).blame != OutcomeKind::delivered, "a failure is no delivery");
    }
}

}  // namespace

const std::map<std::string, std::function<void(std::string_view)>>& parsers() {
    static const std::map<std::string, std::function<void(std::string_view)>> all{
        {"addresses", addresses},       {"messages", messages}, {"units", units},    {"spool_files", spool_files},
        {"smtp_replies", smtp_replies}, {"logs", logs},         {"reports", reports}};
    return all;
}

}  // namespace mailweir::fuzz
