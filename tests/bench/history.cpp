#include "common/storage/record.hpp"
#include "history/event_file.hpp"
#include "history/history_event.hpp"
#include "tests/bench/workload.hpp"

namespace mailweir::bench {

// The events are of refused mail, and spread over the last day.
Json write_history(const Json& settings) {
    const std::int64_t events = settings.at("events");
    const std::int64_t senders = settings.at("senders");
    const TimePoint now = system_now();
    EventFile file(settings.at("file").get<std::string>(), Database::Sync::on_checkpoint);
    file.transact([&] {
        for (std::int64_t number = 0; number < events; ++number) {
            const std::string sender = sender_number(static_cast<std::size_t>(number % senders));
            const HistoryEvent event{.kind = HistoryEvent::Kind::refused,
                                     .time = now - Duration(std::chrono::days(1)) / events * (events - number),
                                     .queue_id = fmt::format("A{:010X}", number),
                                     .user = sender,
                                     .sender = sender,
                                     .recipients = {fmt::format("refused{}@example.net", number)},
                                     .subject = fmt::format("Invoice {} is overdue", number),
                                     .client = "192.0.2.2",
                                     .reply = "451 4.7.1 Rate limit"};
            file.add(event.time, event.terms({}), pack(event));
        }
    });
    return {{"events", events}};
}

}  // namespace mailweir::bench
