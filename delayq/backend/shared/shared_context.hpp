// The SharedContext is what the background threads of a shared queue work with.
#pragma once

#include <atomic>

#include "common/net/event_loop.hpp"
#include "delayq/backend/shared/shared_message_store.hpp"
#include "delayq/backend/shared/shared_table.hpp"
#include "delayq/scheduler/queue.hpp"

namespace mailweir {

struct SharedContext {
    SharedObjects& objects;
    ScheduleScript& script;
    // Any thread may use the queue's spool, log and directives. All else of it may be touched only on this loop.
    Queue& queue;
    EventLoop& loop;
    const std::atomic<bool>& stopping;
};

// Does the work for each index below the count, several at a time, since each mostly waits for the object store.
// Trouble with one is logged, and does not stop the others. Returns for which it was done. Throws QueueUnavailable.
std::vector<bool> do_each(const SharedContext& context, std::size_t count,
                          const std::function<void(std::size_t)>& work);

}  // namespace mailweir
