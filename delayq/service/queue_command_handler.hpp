// The QueueCommandHandler carries out the `queue` commands inside the sidecar. It works on one page of the queue at a
// time, so that releases go on during a long command. An operator's mistake is thrown as Failure.
#pragma once

#include "delayq/service/deleted_store.hpp"
#include "delayq/service/listing.hpp"
#include "delayq/service/selector.hpp"

namespace mailweir {

class QueueCommandHandler {
public:
    // Without a store, deleted mail is not kept.
    QueueCommandHandler(Queue& queue, RelayOutages outages, DeletedStore* deleted = nullptr)
        : queue_(queue), outages_(std::move(outages)), deleted_(deleted) {}

    // What it has done is durable when it returns.
    QueuePage work_on(const QueueCommand& request, TimePoint now);
    Details show(const std::string& id, TimePoint now, const Scope& scope = {});
    MailPiece read(const ReadMail& request);
    // Returns whether the queue was paused before.
    bool set_paused(bool paused);

private:
    struct Batch {
        std::vector<Entry> entries;
        std::string next;  // as QueuePage::next
    };

    std::optional<Entry> find_entry(const std::string& id, const Scope& scope);  // mail of another scope is not there
    Entry entry_named(const std::string& id, const Scope& scope);
    Batch batch_for(const QueueCommand& request, const Selector& selector);
    Batch batch_of_ids(const Selection& selection, const std::string& after);
    // Nothing if none of its recipients is selected.
    std::optional<Listing> work_on_entry(const QueueCommand& request, Selector& selector, Entry& entry, TimePoint now);
    void act(const QueueCommand& request, Entry& entry, const RecipientSet& recipients);
    void remove(const QueueCommand& request, Entry& entry, const RecipientSet& recipients);
    // Returns whether the mail can be restored.
    bool keep_deleted(const QueueCommand& request, const Entry& entry, const RecipientSet& recipients);
    Path file_of(const Entry& entry);
    void release(Entry& entry, const RecipientSet& recipients);

    Queue& queue_;
    RelayOutages outages_;
    DeletedStore* deleted_;
    bool has_lacked_room_ = false;  // for some deleted mail
};

}  // namespace mailweir
