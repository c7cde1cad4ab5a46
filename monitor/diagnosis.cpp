#include "monitor/diagnosis.hpp"

#include <set>

#include <boost/describe/enum_to_string.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"
#include "common/redis/protocol.hpp"

namespace mailweir {
namespace {

std::string problem_of_store(const Availability& store) {
    return RedisFull::is_told_by(store.trouble) ? "Redis is full" : "the store is down";
}

std::vector<std::string> problems_of(const SharedStatus& shared) {
    std::vector<std::string> problems;
    if (shared.is_full) problems.emplace_back("Redis has reached its maxmemory, so new held mail waits on this node");
    if (shared.has_stuck_mail) problems.emplace_back("some shared mail cannot be moved or read");
    if (!shared.schedule.is_up()) problems.emplace_back("the shared schedule is down");
    if (!shared.messages.is_up()) problems.emplace_back("the shared messages are out of reach");
    if (shared.rebuilding && shared.schedule.is_up()) problems.emplace_back("the shared schedule is being rebuilt");
    return problems;
}

void add_finding(Diagnosis& diagnosis, bool is_problem, std::string finding) {
    if (is_problem) diagnosis.health = std::max(diagnosis.health, Health::degraded);
    (is_problem ? diagnosis.problems : diagnosis.notes).push_back(std::move(finding));
}

void judge_losses(Diagnosis& diagnosis, const StatusReport& report) {
    const auto& milter = report.milter.status;
    const auto& sidecar = report.sidecar.status;
    if (milter && milter->store.is_up() && !milter->store_doubt.empty())
        add_finding(diagnosis, true, milter->store_doubt);
    // Under `mailweir run`, the two are one process and report the same.
    std::set<std::string> losses;
    if (milter) losses.insert(milter->losses.begin(), milter->losses.end());
    if (sidecar) losses.insert(sidecar->losses.begin(), sidecar->losses.end());
    for (const std::string& loss : losses) add_finding(diagnosis, true, printable(loss));
    if (sidecar && sidecar->damaged > 0)
        add_finding(diagnosis, true, counted(sidecar->damaged, "damaged message") + " cannot be delivered");
}

void judge_keys(Diagnosis& diagnosis, const MilterStatus& milter) {
    const auto judge = [&](std::size_t keys, std::optional<std::uint64_t> threshold, std::string_view lead) {
        if (keys > 0)
            add_finding(diagnosis, threshold && keys >= *threshold, fmt::format("{} {}", lead, counted(keys, "key")));
    };
    if (!milter.queue_full.empty()) add_finding(diagnosis, true, "the queue takes no more mail");
    judge(milter.full_keys.size(), milter.thresholds.full_keys, "the queue is full for");
    judge(milter.frozen_keys.size(), milter.thresholds.frozen_keys, "mail is frozen for");
    if (milter.coverage.has_large_gap())
        add_finding(diagnosis, false, milter.coverage.text() + "; see: mailweir doctor");
    if (!milter.freeze_program_trouble.empty())
        add_finding(diagnosis, true, "on_freeze has failed, in " + printable(milter.freeze_program_trouble));
    for (const std::string& trouble : milter.geoip_troubles) add_finding(diagnosis, true, printable(trouble));
}

void judge_sources(Diagnosis& diagnosis, const std::vector<SourceStatus>& sources, TimePoint now) {
    for (const SourceStatus& source : sources) {
        const std::string copy = source.read_at
                                     ? fmt::format("its rows are {} old", format_duration(now - *source.read_at))
                                     : "it has no rows";
        if (!source.trouble.empty())
            add_finding(diagnosis, true, fmt::format("source {} fails and {}", source.name, copy));
        for (const std::string& column : source.empty_columns)
            add_finding(diagnosis, false, fmt::format("no row of source {} has a {}", source.name, column));
        if (source.bad_rows > 0)
            add_finding(diagnosis, false,
                        fmt::format("source {} has {}; see: mailweir source list", source.name,
                                    counted(source.bad_rows, "bad row")));
    }
}

void judge_providers(Diagnosis& diagnosis, const MilterStatus& milter) {
    if (milter.dns && milter.dns->failures_in_a_row > 0)
        add_finding(
            diagnosis, milter.dns->is_down(),
            fmt::format("the DNS has failed for the last {}", counted(milter.dns->failures_in_a_row, "domain")));
    if (milter.feedback && !milter.feedback->is_up())
        add_finding(diagnosis, true,
                    milter.feedback->trouble.empty() ? "the mail log has gone quiet while mail flows"
                                                     : "the mail log cannot be followed");
    if (milter.backed_off_keys > 0)
        add_finding(
            diagnosis, false,
            fmt::format("receivers throttle {}; see: mailweir providers", counted(milter.backed_off_keys, "key")));
}

void judge_wait_for_operator(Diagnosis& diagnosis, const Totals& totals, std::optional<Duration> threshold,
                             TimePoint now) {
    constexpr Duration shown_from = std::chrono::days(1);
    for (const auto& [state, backlog] : totals) {
        const Duration age = now - backlog.oldest_arrived.value_or(now);
        const bool is_problem = threshold && age >= *threshold;
        if (state >= MailState::manual && (is_problem || age >= shown_from))
            add_finding(
                diagnosis, is_problem,
                fmt::format("{} mail has waited for more than {}", boost::describe::enum_to_string(state, ""),
                            format_duration(is_problem ? *threshold : std::chrono::floor<std::chrono::days>(age))));
    }
}

void add_effects_on_mail(Diagnosis& diagnosis, const StatusReport& report) {
    if (!report.milter.status)
        diagnosis.effects.emplace_back(
            "while the milter is down, the MTA defers new mail, or passes it unchecked if it is set up so; held mail "
            "that a limit could stop waits");
    if (!report.sidecar.status)
        diagnosis.effects.emplace_back(
            "while delayq is down, held mail is kept but does not leave; new mail is still checked, and passes or is "
            "held");
}

}  // namespace

Diagnosis Diagnosis::of(const StatusReport& report) {
    Diagnosis diagnosis;
    const auto add_problem = [&](Health health, std::string problem) {
        diagnosis.health = std::max(diagnosis.health, health);
        diagnosis.problems.push_back(std::move(problem));
    };
    const auto& milter = report.milter.status;
    const auto& sidecar = report.sidecar.status;
    if (!milter) add_problem(Health::down, "milter is down");
    if (!sidecar) add_problem(Health::down, "delayq is down");
    add_effects_on_mail(diagnosis, report);
    if (milter && !milter->store.is_up())
        add_problem(milter->needs_store ? Health::down : Health::degraded, problem_of_store(milter->store));
    judge_losses(diagnosis, report);
    if (milter) judge_keys(diagnosis, *milter);
    if (milter) judge_sources(diagnosis, milter->sources, report.time);
    if (milter) judge_providers(diagnosis, *milter);
    std::string unwritten = milter ? milter->history_trouble : "";
    if (unwritten.empty() && sidecar) unwritten = sidecar->history_trouble;
    if (!unwritten.empty()) add_problem(Health::degraded, "the history or the audit cannot be written: " + unwritten);
    if (!sidecar) return diagnosis;
    judge_wait_for_operator(diagnosis, sidecar->totals, milter ? milter->thresholds.operator_wait : std::nullopt,
                            report.time);
    if (sidecar->will_expire > 0)
        add_problem(Health::degraded, counted(sidecar->will_expire, "held message") + " will expire");
    if (sidecar->has_unstored_outcomes)
        add_problem(Health::degraded, "releases wait until the last ones can be recorded");
    if (sidecar->shared)
        for (const std::string& problem : problems_of(*sidecar->shared)) add_problem(Health::degraded, problem);
    for (const RelayStatus& relay : sidecar->relays)
        if (relay.availability && !relay.availability->is_up())
            add_problem(Health::degraded, fmt::format("relay {} is down", relay.name));
    if (milter && sum_of(sidecar->totals).size * 10 > milter->max_queue_size * 9)
        add_problem(Health::degraded, "the queue is nearly full");
    return diagnosis;
}

std::string Diagnosis::summary() const {
    return fmt::format("{}{}{}", boost::describe::enum_to_string(health, ""), problems.empty() ? "" : ": ",
                       fmt::join(problems, ", "));
}

}  // namespace mailweir
