// read_logs() passes on the mail in an MTA's logs, in the order of time, for `replay` and `learn`. Nothing here prints.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "replay/run/report.hpp"

namespace mailweir::replay {

struct Options {
    std::vector<std::string> logs;    // The paths, in any order. "-" is standard input.
    std::size_t top = 10;             // How many keys to report for each rule, even if none of their mail was stopped.
    std::vector<std::string> copies;  // The recipients that the MTA adds to messages, as items of an address list.
    std::string written;  // The day on which the logs were last written, as in 2024-03-31, or "" to ask the files.
};

struct Progress {
    std::uint64_t lines = 0;
    std::optional<double> share_read;  // From 0 to 1. It is not known if one of the logs is a pipe.
    TimePoint reached;                 // The time of the last line that was read.
    std::string_view step;             // Once the lines are read: what their mail is gone through again for.
};

// It is called at the first line, and then now and again.
using OnProgress = std::function<void(const Progress&)>;

struct MailReceiver {
    // A message has the identity and the providers that the log shows, if the config needs them.
    maillog::Arrivals::Receiver take;
    // It is called first, and again if the logs turn out to be of another year, and are read anew.
    std::function<void()> begin;
};

// Returns a report without rules. Throws Failure if a log cannot be read, or the logs show no accepted mail.
Report read_logs(const Options& options, const Config& config, const MailReceiver& receiver,
                 const OnProgress& on_progress);

}  // namespace mailweir::replay
