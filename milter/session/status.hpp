// The milter reports its state in a MilterStatus, for `mailweir status` and the metrics. Counts are since its start.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "common/base/availability.hpp"
#include "common/base/units.hpp"
#include "limiter/decision/coverage.hpp"
#include "limiter/decision/usage.hpp"
#include "providers/status.hpp"
#include "sources/status.hpp"

namespace mailweir {

// The upper bounds of the buckets for a decision's time.
constexpr std::array<Duration, 10> decision_time_bounds{
    Duration(100),    Duration(500),     Duration(1'000),   Duration(5'000),     Duration(10'000),
    Duration(50'000), Duration(100'000), Duration(500'000), Duration(1'000'000), Duration(5'000'000)};

// By "accept", "hold", "tempfail", "reject" and perhaps "discard", and for a rule also "dry_run".
using VerdictCounts = std::map<std::string, std::uint64_t>;

// From when on something makes the health "degraded". Without a value it never does, and is only shown.
struct StatusThresholds {
    std::optional<std::uint64_t> full_keys = 1;
    std::optional<std::uint64_t> frozen_keys;
    std::optional<Duration> operator_wait;
};
BOOST_DESCRIBE_STRUCT(StatusThresholds, (), (full_keys, frozen_keys, operator_wait))

// A key whose share of the queue is full, so that its mail is refused if it needs holding.
struct FullKey {
    std::string key;
    std::string reason;
};
BOOST_DESCRIBE_STRUCT(FullKey, (), (key, reason))

struct MilterStatus {
    TimePoint started;
    VerdictCounts verdicts;
    std::map<std::string, VerdictCounts> verdicts_by_rule;
    std::uint64_t failed_holds = 0;
    std::vector<std::uint64_t> decisions;  // a count for each bucket, and then one for all slower decisions
    Duration decision_time{};              // the sum over all decisions
    bool on_redis = false;
    bool needs_store = false;  // mail is tempfailed while the store is down
    Availability store;
    std::string store_doubt;          // as CounterStore::doubt() has it
    std::vector<std::string> losses;  // as current_losses() has them
    Bytes max_queue_size = 0;
    std::string queue_full;  // why no mail at all can be held, if any may need to be
    std::vector<FullKey> full_keys;
    std::vector<std::string> frozen_keys;
    std::vector<std::string> dry_runs;             // the names of such rules
    std::map<std::string, TimePoint> first_weeks;  // by rule with `earn`: until when its keys have the cap
    StatusThresholds thresholds;
    std::map<std::string, std::uint64_t> recipients;  // "known" and "stranger", while any rule asks
    std::vector<std::string> geoip_troubles;
    std::uint64_t freeze_programs = 0;  // how often on_freeze has run, and how often it has failed
    std::uint64_t failed_freeze_programs = 0;
    std::string freeze_program_trouble;  // of the last run
    std::vector<SourceStatus> sources;
    std::optional<DnsStatus> dns;  // if a rule needs providers
    std::optional<FeedbackStatus> feedback;
    std::string history_trouble;
    std::uint64_t backed_off_keys = 0;
    std::vector<Usage> provider_paces;        // of the busiest providers; only the limits are filled in
    Coverage coverage;                        // of the last day
    std::map<std::string, bool> other_nodes;  // by name: whether it is heard
};
BOOST_DESCRIBE_STRUCT(MilterStatus, (),
                      (started, verdicts, verdicts_by_rule, failed_holds, decisions, decision_time, on_redis,
                       needs_store, store, max_queue_size, queue_full, full_keys, frozen_keys, thresholds, recipients,
                       geoip_troubles, freeze_programs, failed_freeze_programs, freeze_program_trouble, sources, dns,
                       feedback, history_trouble, backed_off_keys, provider_paces, store_doubt, losses, dry_runs,
                       first_weeks, coverage, other_nodes))

struct MinuteOfMail {
    TimePoint start;
    VerdictCounts verdicts;
};
BOOST_DESCRIBE_STRUCT(MinuteOfMail, (), (start, verdicts))

struct AskActivity {
    static constexpr std::string_view name = "activity";
    using Reply = std::vector<MinuteOfMail>;  // of the last day, oldest first
};
BOOST_DESCRIBE_STRUCT(AskActivity, (), ())

struct AskMilterStatus {
    static constexpr std::string_view name = "status";
    using Reply = MilterStatus;
};
BOOST_DESCRIBE_STRUCT(AskMilterStatus, (), ())

}  // namespace mailweir
