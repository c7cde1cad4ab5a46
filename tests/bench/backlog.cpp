#include <unistd.h>

#include "spool/spool_writer.hpp"
#include "tests/bench/workload.hpp"

// Takes the C library's place in this program, so that the milter's own writer makes a million files in a minute.
extern "C" int fsync(int /*descriptor*/) {
    return 0;
}

namespace mailweir::bench {

Json write_backlog(const Json& settings) {
    const std::size_t messages = settings.at("messages");
    const std::size_t senders = settings.at("senders");
    const std::size_t first_sender = settings.value("first_sender", 0U);
    // With domains, each message has a recipient in each, and waits for them. Otherwise it waits for the given
    // key, or for its login.
    const std::uint32_t domains = settings.at("domains");
    const std::string content = "Subject: Benchmark\r\n\r\n" + lines_of_text(settings.at("size"));
    const std::string received =
        "from client.example.org (client.example.org [192.0.2.2])\r\n\tby mx.example.org (Postfix) with ESMTPSA id "
        "3F1A21C0042\r\n\tfor <to1000@example.net>; Fri, 25 Dec 2026 17:00:00 +0000";
    SpoolWriter spool(settings.at("spool").get<std::string>(), {.max_size = unlimited, .max_held = unlimited});
    for (std::size_t number = 0; number < messages; ++number) {
        const std::string sender = sender_number(first_sender + number % senders);
        std::vector<std::string> recipients;
        std::vector<HeldRecipients> held;
        for (std::uint32_t at = 0; at < std::max(domains, 1U); ++at) {
            const std::string domain = domains == 0 ? "example.net" : fmt::format("d{}.example.net", at);
            const std::string key =
                domains == 0 ? settings.value("key", "user:" + sender) : "recipient_domain:" + domain;
            recipients.push_back(fmt::format("to{}@{}", number, domain));
            held.push_back(
                {.recipients = {at}, .holds = {{settings.at("rule"), key, HoldKind::paced}}, .limited = true});
        }
        const auto capture = spool.begin();
        capture->append(content);
        spool.hold(*capture, {.queue_id = std::to_string(number),
                              .arrived = system_now(),
                              .message = {.sender = sender,
                                          .recipients = recipients,
                                          .user = sender,
                                          .client = "192.0.2.2",
                                          .size = content.size()},
                              .recipient_options = std::vector<RecipientOptions>(recipients.size()),
                              .client_name = "client.example.org",
                              .helo = "client.example.org",
                              .mta_name = "mx.example.org",
                              .way_in = {"submission", received},
                              .subject = fmt::format("Invoice {} is overdue", number),
                              .held = held});
    }
    return {{"messages", messages}};
}

}  // namespace mailweir::bench
