// NoticeTriggers acts on verdicts once the mail's fate is settled: it sends the notices that they call for, and freezes
// a key that has reached its rule's freeze_after.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "limiter/rules/rule.hpp"
#include "notify/notifier.hpp"

namespace mailweir {

// Every method may be called from any thread. A notice or a freeze that fails is logged, and does not affect the mail.
class NoticeTriggers {
public:
    NoticeTriggers(CounterStore& store, Notifier& notifier, Log log)
        : store_(store), notifier_(notifier), log_(std::move(log)) {}

    void refused(const Rules& rules, const Refusal& refusal, const Message& message);
    // Call this once any held recipients are in the spool. The subject is the raw header value.
    void accepted(const Rules& rules, const Verdict& verdict, const Envelope& envelope, std::string_view subject);
    void queue_fills(const std::string& key, const std::string& reason);

private:
    // The clients and subjects of a key's latest messages past its limit, for the notice of its freeze.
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
