// A Transfer is the part of a delivery that waits for others: it fetches the message, hands it to the relay, and in a
// shared queue removes it from the object store. It runs on the network thread, so that it neither waits for the
// schedule nor holds it up. It never touches the queue: the one question that it has goes to the scheduler's thread.
#pragma once

#include <boost/asio/thread_pool.hpp>

#include "common/net/event_loop.hpp"
#include "delayq/delivery/relay_connection.hpp"
#include "delayq/scheduler/message_store.hpp"
#include "spool/spool_file.hpp"

namespace mailweir {

struct Transfer {
    // Opens the message, or notes in the result why that cannot be done. Without threads, the scheduler calls this
    // first.
    void fetch();
    // Notes in the result that all recipients must wait.
    void defer_all(TransactionResult::End end, const char* status, const std::string& trouble);
    // Does the rest. It reports every failure in the result.
    Task<void> run();

    std::shared_ptr<const Delivery> delivery;
    Relay relay;
    RelayConnection connection;  // it is opened if need be
    MessageStore& messages;
    boost::asio::thread_pool* threads;  // for a message store that is slow, or null
    EventLoop& scheduler;
    std::function<bool(const Transfer&)> is_wanted;  // called on the scheduler's thread, before the final dot

    Decision decision;  // as it was fetched with the message
    DeliveryResult result;
    bool has_tried_relay = false;
    std::shared_ptr<SpoolFile> file;
};

}  // namespace mailweir
