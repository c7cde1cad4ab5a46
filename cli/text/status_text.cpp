#include "cli/text/status_text.hpp"

#include <algorithm>
#include <span>

#include <boost/describe/enum_to_string.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/text/source_text.hpp"
#include "common/base/text.hpp"
#include "common/redis/protocol.hpp"

namespace mailweir {
namespace {

void print_status_line(std::string_view subject, std::string_view text) {
    fmt::print("{:<15} {}\n", subject, printable(text));
}

// Leaves out the seconds past an hour, and the minutes past a day.
std::string rough_duration(Duration duration) {
    if (duration > std::chrono::days(1)) return format_duration(std::chrono::floor<std::chrono::hours>(duration));
    if (duration > std::chrono::hours(1)) return format_duration(std::chrono::floor<std::chrono::minutes>(duration));
    return format_duration(std::max(duration, Duration()));
}

void print_availability(std::string_view subject, const Availability& known, TimePoint now) {
    const char* if_not_up = RedisFull::is_told_by(known.trouble) ? "FULL" : "DOWN";
    print_status_line(subject, fmt::format("{} for {}, since {}", known.is_up() ? "up" : if_not_up,
                                           rough_duration(now - known.since), rfc3339(known.since)));
    if (!known.is_up())
        print_status_line("", known.trouble);
    else if (known.last_drop)
        print_status_line("", fmt::format("last dropped at {}, for {}", rfc3339(*known.last_drop),
                                          rough_duration(known.since - *known.last_drop)));
}

void print_process(std::string_view name, const auto& process, TimePoint now) {
    if (process.status)
        print_availability(name, {.since = process.status->started}, now);
    else
        print_status_line(name, "DOWN: " + process.trouble);
}

std::string feedback_in_words(const FeedbackStatus& feedback, TimePoint now) {
    if (!feedback.trouble.empty()) return "DOWN: " + feedback.trouble;
    if (feedback.quiet_since)
        return fmt::format("QUIET: {} shows no delivery, though mail passed {} ago", feedback.log,
                           rough_duration(now - *feedback.quiet_since));
    if (!feedback.last_attempt) return feedback.log + ", no delivery read yet";
    return fmt::format("{}, last delivery read {} ago", feedback.log, rough_duration(now - *feedback.last_attempt));
}

void print_milter_status(const MilterStatus& milter, TimePoint now) {
    const VerdictCounts& counts = milter.verdicts;
    print_status_line(
        "", fmt::format("{} accepted, {} held, {} tempfailed, {} rejected{}", counts.at("accept"), counts.at("hold"),
                        counts.at("tempfail"), counts.at("reject"),
                        counts.contains("discard") ? fmt::format(", {} discarded", counts.at("discard")) : ""));
    if (!milter.dry_runs.empty())
        print_status_line("dry runs", fmt::format("{}: nothing is stopped by these; see: mailweir report",
                                                  fmt::join(milter.dry_runs, ", ")));
    for (const auto& [rule, end] : milter.first_weeks)
        print_status_line("earning", fmt::format("{} is new, and stops little or nothing until {}; older logs bring "
                                                 "that forward: see mailweir learn --help",
                                                 rule, rfc3339(end)));
    if (milter.coverage.outbound > 0) print_status_line("coverage", "in the last day, " + milter.coverage.text());
    for (const UncoveredSource& source : milter.coverage.sources) print_status_line("", source.text());
    print_availability(milter.on_redis ? "store redis" : "store memory", milter.store, now);
    for (const SourceStatus& source : milter.sources)
        print_status_line("source " + source.name, source_in_words(source, now));
    if (const auto& dns = milter.dns)
        print_status_line("dns", fmt::format("{}{}, {} failed, {} cached{}{}", dns->is_down() ? "DOWN: " : "",
                                             counted(dns->lookups, "look-up"), dns->failures, dns->cached,
                                             dns->trouble.empty() ? "" : "; the last: ", dns->trouble));
    if (milter.feedback) print_status_line("feedback", feedback_in_words(*milter.feedback, now));
}

// Names the first few.
std::string some_of(const std::vector<std::string>& keys) {
    constexpr std::size_t max_named = 3;
    const std::string named = fmt::to_string(fmt::join(std::span(keys).first(std::min(keys.size(), max_named)), " "));
    return keys.size() > max_named ? fmt::format("{} and {} more", named, keys.size() - max_named) : named;
}

void print_stopped_keys(const MilterStatus& milter) {
    constexpr std::size_t max_shown = 10;
    if (!milter.queue_full.empty()) print_status_line("full", milter.queue_full);
    for (const FullKey& full : std::span(milter.full_keys).first(std::min(milter.full_keys.size(), max_shown)))
        print_status_line("full", full.reason);
    if (!milter.frozen_keys.empty()) print_status_line("frozen", some_of(milter.frozen_keys));
}

// A "|" would begin the performance data.
std::string stopped_keys_for_nagios(const MilterStatus& milter) {
    std::vector<std::string> full(milter.full_keys.size());
    std::ranges::transform(milter.full_keys, full.begin(), &FullKey::key);
    std::string text;
    if (!full.empty()) text += "; full: " + some_of(full);
    if (!milter.frozen_keys.empty()) text += "; frozen: " + some_of(milter.frozen_keys);
    std::ranges::replace(text, '|', '?');
    return printable(text);
}

void print_relay_status(const RelayStatus& relay, TimePoint now) {
    if (relay.availability)
        print_availability("relay " + relay.name, *relay.availability, now);
    else
        print_status_line("relay " + relay.name, "not known yet: the first try is under way");
    print_status_line("", fmt::format("{}, {} of {} busy", relay.address, relay.busy_connections,
                                      counted(relay.max_connections, "connection")));
    const DeliveryCounts& counts = relay.deliveries;
    print_status_line("", fmt::format("{} released, {} deferred, {} refused, {} returned", counts.released,
                                      counts.deferred, counts.refused, counts.returned));
}

void print_shared_status(const SharedStatus& shared, TimePoint now) {
    print_availability("shared schedule", shared.schedule, now);
    print_availability("shared messages", shared.messages, now);
    if (shared.to_move)
        print_status_line("", fmt::format("{} yet to move {} {}", counted(*shared.to_move, "message"),
                                          shared.unsharing ? "out of" : "into", shared.url));
}

std::string backlog_in_words(const Backlog& backlog, TimePoint now) {
    if (!backlog.oldest_arrived) return "empty";
    return fmt::format("{}, {}; the oldest is {}, from {} ago", counted(backlog.messages, "message"),
                       format_size(backlog.size), backlog.oldest_id, rough_duration(now - *backlog.oldest_arrived));
}

void print_queue_status(const SidecarStatus& sidecar, TimePoint now) {
    print_status_line("queue", backlog_in_words(sum_of(sidecar.totals), now));
    for (const auto& [state, backlog] : sidecar.totals)
        print_status_line(fmt::format("  {}", boost::describe::enum_to_string(state, "")),
                          backlog_in_words(backlog, now));
    if (sidecar.damaged > 0)
        print_status_line("  damaged", counted(sidecar.damaged, "message") + ", set aside; the log says why");
    if (sidecar.deleted.messages > 0)
        print_status_line("deleted",
                          fmt::format("{}, {}; see: mailweir queue list --deleted",
                                      counted(sidecar.deleted.messages, "message"), format_size(sidecar.deleted.size)));
    if (sidecar.paused) print_status_line("", "PAUSED: nothing is released until: mailweir queue resume");
}

}  // namespace

void print_nodes(const std::vector<NodeHealth>& nodes) {
    for (const auto& [node, diagnosis] : nodes) {
        const std::string heard = node.last_heard ? "; last heard at " + rfc3339(*node.last_heard) : "";
        print_status_line("node",
                          fmt::format("{}{}: {}", node.name, node.is_self ? " (this one)" : "",
                                      node.trouble.empty() ? diagnosis.summary() : "DOWN: " + node.trouble + heard));
    }
}

void print_status(const SystemStatus& status) {
    const StatusReport& report = status.report;
    const Diagnosis& diagnosis = status.diagnosis;
    fmt::print("{}\n", diagnosis.summary());
    for (const std::string& note : diagnosis.notes) fmt::print("note: {}\n", note);
    for (const std::string& effect : diagnosis.effects) fmt::print("note: {}\n", printable(effect));
    fmt::print("\n");
    print_nodes(status.nodes);
    print_process("milter", report.milter, report.time);
    if (const auto& milter = report.milter.status) print_milter_status(*milter, report.time);
    print_process("delayq", report.sidecar, report.time);
    if (const auto& sidecar = report.sidecar.status) {
        for (const RelayStatus& relay : sidecar->relays) print_relay_status(relay, report.time);
        if (sidecar->shared) print_shared_status(*sidecar->shared, report.time);
        if (sidecar->knows_totals) print_queue_status(*sidecar, report.time);
    }
    if (const auto& milter = report.milter.status) print_stopped_keys(*milter);
}

void print_nagios_status(const SystemStatus& status) {
    constexpr std::array words{"OK", "WARNING", "CRITICAL"};  // by Health
    const auto& [health, problems, notes, effects] = status.diagnosis;
    std::vector<std::string> findings = problems;
    findings.insert(findings.end(), notes.begin(), notes.end());
    const auto& milter = status.report.milter.status;
    fmt::print("MAILWEIR {}{}{}{}", words.at(static_cast<std::size_t>(health)), findings.empty() ? "" : ": ",
               fmt::join(findings, ", "), milter ? stopped_keys_for_nagios(*milter) : "");
    if (const auto& sidecar = status.report.sidecar.status; sidecar && sidecar->knows_totals) {
        const Backlog backlog = sum_of(sidecar->totals);
        fmt::print(" | messages={} size={}B", backlog.messages, backlog.size);
    }
    fmt::print("\n");
}

}  // namespace mailweir
