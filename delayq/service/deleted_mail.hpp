// DeletedMail lists, restores and purges what the DeletedStore keeps, and drops that when its time is over or room is
// needed. It has a thread of its own, so releases never wait for it. Every method may be called from any thread.
//
// Restored mail is spooled anew by the milter. So it keeps to the queue's limits, and enters either kind of queue as
// new mail does. It gets its old ID, unless other recipients of the message have stayed: a delivery of theirs that is
// under way would remove the message when it ends. The new ID then has the old one's place in the order.
#pragma once

#include <future>

#include "common/control/client.hpp"
#include "common/net/event_loop.hpp"
#include "delayq/model/settings.hpp"
#include "delayq/service/deleted_store.hpp"
#include "history/history_writer.hpp"

namespace mailweir {

class Selector;

// Restored mail keeps its holds, so that its keys still select it. A freeze that is in force adds its own again.
std::vector<HeldRecipients> holds_after_restore(const Entry& entry, const RecipientSet& recipients);

class DeletedMail {
public:
    // `reopen_id` readies the queue for mail under the ID of a message that has left it. It returns false if the ID is
    // in use.
    DeletedMail(const StateDir& state, const QueueSettings& settings, HistoryWriter& history,
                std::function<bool(const std::string& id)> reopen_id);
    DeletedMail(const DeletedMail&) = delete;
    DeletedMail& operator=(const DeletedMail&) = delete;
    ~DeletedMail() { stop(); }

    void stop();
    void configure(const QueueSettings& settings);
    // Held and deleted mail together keep to max_size.
    void set_held_size(Bytes size) { held_size_ = size; }
    DeletedStore& store() { return store_; }
    // The future has the packed QueuePage.
    std::future<std::string> work_on(const DeletedMailCommand& request);

private:
    QueuePage page_for(const QueueCommand& request);
    std::vector<std::string> ids_for(const QueueCommand& request);
    std::optional<Listing> work_on_message(const QueueCommand& request, Selector& selector,
                                           const DeletedMessage& message);
    // Returns the ID that the mail has now.
    std::string restore(const DeletedMessage& message, const RecipientSet& recipients, const QueueCommand& request);
    [[nodiscard]] std::string header_of(const Entry& entry, const std::string& name) const;
    void drop_some();

    Log log_{"delayq"};
    Spool spool_;
    DeletedStore store_;
    HistoryWriter& history_;
    std::function<bool(const std::string&)> reopen_id_;
    ControlClient milter_;
    QueueSettings settings_;
    std::atomic<Bytes> held_size_ = 0;
    std::atomic<bool> is_stopping_ = false;
    EventLoop loop_{log_};
};

}  // namespace mailweir
