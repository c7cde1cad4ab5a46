#include <unistd.h>

#include "delayq/spool/spool_writer.hpp"
#include "tests/bench/workload.hpp"

// Takes the C library's place in this program, so that the milter's own writer makes a million files in a minute.
extern "C" int fsync(int /*descriptor*/) {
    return 0;
}

namespace mailweir::bench {

Json write_backlog(const Json& settings) {
    const std::size_t messages = settings.at("messages");
    const std::size_t senders = settings.at("senders");
    const std::string content = "Subject: Benchmark\r\n\r\n" + lines_of_text(settings.at("size"));
    const std::string received =
        "from client.example.org (client.example.org [192.0.2.2])\r\n\tby mx.example.org (Postfix) with ESMTPSA id "
        "3F1A21C0042\r\n\tfor <to1000@example.net>; Fri, 25 Dec 2026 17:00:00 +0000";
    SpoolWriter spool(settings.at("spool").get<std::string>(), {.max_size = unlimited, .max_held = unlimited});
    for (std::size_t number = 0; number < messages; ++number) {
        const std::string sender = sender_number(number % senders);
        const Hold hold{settings.at("rule"), "user:" + sender, HoldKind::paced};
        const auto capture = spool.begin();
        capture->append(content);
        spool.hold(*capture, {.queue_id = std::to_string(number),
                              .arrived = system_now(),
                              .message = {.sender = sender,
                                          .recipients = {fmt::format("to{}@example.net", number)},
                                          .user = sender,
                                          .client = "192.0.2.2",
                                          .size = content.size()},
                              .recipient_options = {{}},
                              .client_name = "client.example.org",
                              .helo = "client.example.org",
                              .mta_name = "mx.example.org",
                              .way_in = {"submission", received},
                              .held = {{.recipients = {0}, .holds = {hold}, .limited = true}}});
    }
    return {{"messages", messages}};
}

}  // namespace mailweir::bench
