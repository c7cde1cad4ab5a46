// What follows from a verdict beside the fate of the mail: freezes and notices.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "limiter/rules/rule.hpp"
#include "notify/notifier.hpp"

namespace mailweir {

// Every method may be called from any thread, and keeps its own trouble from the caller.
class NoticeTriggers {
public:
    NoticeTriggers(CounterStore& store, Notifier& notifier, Log log)
        : store_(store), notifier_(notifier), log_(std::move(log)) {}

    void refused(const Rules& rules, const Refusal& refusal, const Message& message);
    // Once any held recipients are in the spool. The subject is as it was written.
    void accepted(const Rules& rules, const Verdict& verdict, const Envelope& envelope, std::string_view subject);
    void queue_fills(const std::string& key, const std::string& reason);

private:
    // Of a key's latest held messages.
    struct Evidence {
        std::vector<std::string> clients;
        std::vector<std::string> subjects;
    };

    void gather(const std::string& key, const Message& message, std::string_view subject);
    void freeze(const Rules& rules, const CounterId& counter, const Envelope& envelope);
    void tell(Event event, const Rules& rules, const CounterId& counter, const Message& message, Notice notice = {});

    CounterStore& store_;
    Notifier& notifier_;
    Log log_;
    std::mutex mutex_;
    std::map<std::string, Evidence> evidence_;
};

}  // namespace mailweir
