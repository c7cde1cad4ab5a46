// The command that answers "why is my mail late?". It needs the sidecar, and the milter for times and limits.
#pragma once

#include "admin/admin.hpp"
#include "delayq/protocol/forecast.hpp"

namespace mailweir {

struct WhyRequest {
    std::string who;  // a login, a sender, a key, a recipient, or a message's ID in mailweir or the MTA
};

struct DelayReport {
    Delay delay;  // with its key as it must be typed
    bool paused = false;
    std::vector<std::string> limits;     // of its rule for its key, in words
    std::vector<std::string> override;   // the limits, as NAME=VALUE, with which that rule would let it all go now
    std::string command;                 // that would free it, if any
    std::vector<std::string> sentences;  // all of this in plain words, but for the command
};

class WhyAdmin : Admin {
public:
    explicit WhyAdmin(Admin admin) : Admin(std::move(admin)) {}

    // Returns a report for each reason why held mail of the one named is late, and none if none is held.
    [[nodiscard]] WithWarnings<std::vector<DelayReport>> why(const WhyRequest& request) const;

private:
    [[nodiscard]] Delays find_delays(const std::string& who) const;
    [[nodiscard]] DelayReport report_on(const Delay& delay, bool paused) const;
};

Parameters<WhyRequest> why_parameters();

void describe(const DelayReport& report, JsonFields& fields);

}  // namespace mailweir
