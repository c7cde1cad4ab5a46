// The command that answers "why is my mail late?". It needs the sidecar, and the milter for times and limits.
#pragma once

#include "admin/admin.hpp"
#include "admin/keys/raise.hpp"
#include "delayq/protocol/forecast.hpp"

namespace mailweir {

struct WhyRequest {
    std::string who;  // a login, a sender, a key, a recipient, or a message's ID in mailweir or the MTA
};

struct DelayReport {
    Delay delay;  // with its key as it must be typed
    bool paused = false;
    std::vector<std::string> limits;  // of its rule for its key, in words
    // What lets it all go now: its own rule first, and then each other one that would hold it next.
    std::vector<Raise> raises;
    std::string incident;  // the key of the freeze that holds it, if the actor may see that
    bool may_be_approved = false;
    std::string command;                 // that would free it, if any
    std::vector<std::string> sentences;  // all of this in plain words, but for the commands
};

struct DelayReports {
    std::vector<DelayReport> all;
    std::uint64_t messages = 0;
    bool is_complete = true;  // or else the warnings say why not
    std::vector<std::string> warnings;
};

class WhyAdmin : Admin {
public:
    explicit WhyAdmin(Admin admin) : Admin(std::move(admin)) {}

    // Returns a report for each reason why held mail of the one named is late, and none if none is held.
    [[nodiscard]] WithWarnings<std::vector<DelayReport>> why(const WhyRequest& request) const;
    // The same for one selector. Text that is no value of it has no mail. `time` bounds a search through single
    // messages.
    [[nodiscard]] DelayReports delays_of(Selection selection, std::optional<Duration> time = {}) const;

private:
    // Returns whether all nodes have answered.
    bool find_delays(const AskDelays& request, Delays& delays) const;
    [[nodiscard]] DelayReport report_on(const Delay& delay, bool paused, bool shares_room) const;
    void add_raises(DelayReport& report, const CounterId& counter) const;
};

Parameters<WhyRequest> why_parameters();

// The advice that only the command line can follow, or "".
std::string advice_on_approval(const DelayReport& report);
// "at 2026-12-25T17:00:00Z, in 5m"
std::string time_in_words(TimePoint time);

void describe(const DelayReport& report, JsonFields& fields);

}  // namespace mailweir
