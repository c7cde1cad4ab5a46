// Where the truth about held mail lies: the messages, the decisions on them, and the pause.
#pragma once

#include <sysexits.h>

#include <functional>

#include "common/base/failure.hpp"
#include "common/base/file.hpp"
#include "delayq/model/entry.hpp"

namespace mailweir {

// Redis or the object store is out of reach, which has been logged, or the shared schedule is being rebuilt.
class SharedQueueDown : public Failure {
public:
    explicit SharedQueueDown(const std::string& why)
        : Failure(EX_TEMPFAIL, "the shared queue cannot be used now: " + why) {}
};

struct Fetched {
    Path file;             // empty if the message is gone
    bool is_copy = false;  // then the caller may remove it
    Decision decision;     // if it is a copy
};

class MessageStore {
public:
    MessageStore() = default;
    MessageStore(const MessageStore&) = delete;
    MessageStore& operator=(const MessageStore&) = delete;
    virtual ~MessageStore() = default;

    // Then fetch() is slow, and may be called from any thread.
    [[nodiscard]] virtual bool is_remote() const = 0;
    virtual Fetched fetch(const Entry& entry) = 0;
    // A remote one does not look.
    virtual bool is_known_gone(const Entry& entry) = 0;
    // The message, and then the decision on it.
    virtual void remove(const Entry& entry) = 0;
    // Leaves it for the operator. Returns where, or "" if it is gone.
    virtual std::string set_aside(const Entry& entry, std::string_view reason) = 0;

    virtual Decision decision_on(const Entry& entry) = 0;
    virtual void record(Entry& entry, Decision decision) = 0;
    [[nodiscard]] virtual bool paused() const = 0;
    virtual void set_paused(bool paused) = 0;

    // What the work records is durable when this returns.
    virtual void transact(const std::function<void()>& work) = 0;
    // So are the removals of this transaction.
    virtual void insist_on_removals() = 0;
};

}  // namespace mailweir
