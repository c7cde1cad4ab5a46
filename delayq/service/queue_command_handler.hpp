// Carries out operators' commands on held mail. Errors are Failure.
#pragma once

#include "delayq/service/listing.hpp"
#include "delayq/service/selector.hpp"

namespace mailweir {

class QueueCommandHandler {
public:
    QueueCommandHandler(Queue& queue, HealthOfRelay health_of) : queue_(queue), health_of_(std::move(health_of)) {}

    // What it has done is durable when it returns.
    Page work_on(const QueueCommand& request, TimePoint now);
    Details show(const std::string& id, TimePoint now);
    // Returns whether it was.
    bool set_paused(bool paused);

private:
    Entry entry_named(const std::string& id);
    // Nothing if none of its recipients is selected.
    std::optional<Listing> work_on_entry(QueueAction verb, Selector& selector, Entry& entry, TimePoint now);
    void act(QueueAction verb, Entry& entry, const RecipientSet& recipients);
    void release(Entry& entry, const RecipientSet& recipients);

    Queue& queue_;
    HealthOfRelay health_of_;
};

}  // namespace mailweir
