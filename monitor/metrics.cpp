#include "monitor/metrics.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <limits>

#include <boost/describe.hpp>
#include <boost/mp11/algorithm.hpp>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

double in_seconds(Duration duration) {
    return std::chrono::duration<double>(duration).count();
}

class Exposition {
public:
    void gauge(const char* name, const char* help, auto value, Labels labels = {}) {
        add(prometheus::MetricType::Gauge, name, help, std::move(labels)).gauge.value = static_cast<double>(value);
    }
    void counter(const char* name, const char* help, std::uint64_t value, Labels labels = {}) {
        add(prometheus::MetricType::Counter, name, help, std::move(labels)).counter.value = static_cast<double>(value);
    }
    prometheus::ClientMetric::Histogram& histogram(const char* name, const char* help) {
        return add(prometheus::MetricType::Histogram, name, help, {}).histogram;
    }

    [[nodiscard]] std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

private:
    prometheus::ClientMetric& add(prometheus::MetricType type, const char* name, const char* help, Labels labels) {
        auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
        if (family == families_.end()) family = families_.insert(family, {name, help, type});
        return family->metric.emplace_back(prometheus::ClientMetric{std::move(labels)});
    }

    std::vector<prometheus::MetricFamily> families_;
};

void expose_process(Exposition& out, const char* process, const auto& status) {
    const Labels labels{{"process", process}};
    out.gauge("mailweir_up", "Whether the process answers.", status.has_value(), labels);
    if (status)
        out.gauge("mailweir_start_time_seconds", "When the process started.",
                  in_seconds(status->started.time_since_epoch()), labels);
}

void expose_decision_times(Exposition& out, const MilterStatus& milter) {
    auto& histogram =
        out.histogram("mailweir_decision_duration_seconds", "Time from the end of a message to its verdict.");
    histogram.sample_sum = in_seconds(milter.decision_time);
    for (std::size_t i = 0; i < milter.decisions.size(); ++i) {
        histogram.sample_count += milter.decisions[i];
        histogram.bucket.push_back({histogram.sample_count, i < decision_time_bounds.size()
                                                                ? in_seconds(decision_time_bounds.at(i))
                                                                : std::numeric_limits<double>::infinity()});
    }
}

void expose_milter(Exposition& out, const MilterStatus& milter) {
    for (const auto& [verdict, count] : milter.verdicts)
        out.counter("mailweir_verdicts_total", "Verdicts of the milter.", count, {{"verdict", verdict}});
    for (const auto& [rule, verdicts] : milter.verdicts_by_rule)
        for (const auto& [verdict, count] : verdicts)
            out.counter("mailweir_rule_verdicts_total", "Mail that a rule has stopped, or would have.", count,
                        {{"rule", rule}, {"verdict", verdict}});
    out.counter("mailweir_hold_failures_total", "Mail tempfailed because the queue was full or not writable.",
                milter.failed_holds);
    expose_decision_times(out, milter);
    out.gauge("mailweir_store_up", "Whether the milter can reach its counters.", milter.store.is_up());
    out.gauge("mailweir_queue_max_bytes", "The queue's max_size.", milter.max_queue_size);
    out.gauge("mailweir_queue_full_keys", "Keys whose share of the queue is full.", milter.full_keys.size());
    out.gauge("mailweir_frozen_keys", "Keys and patterns that are frozen.", milter.frozen_keys.size());
    for (const auto& [kind, count] : milter.recipients)
        out.counter("mailweir_recipients_total", "Recipients of accepted mail, by whether they were known.", count,
                    {{"kind", kind}});
    out.counter("mailweir_on_freeze_runs_total", "Runs of an on_freeze program.", milter.freeze_programs);
    out.counter("mailweir_on_freeze_failures_total", "Those of them that have failed.", milter.failed_freeze_programs);
    out.gauge("mailweir_geoip_unusable_files", "Files of [geoip] that cannot be read.", milter.geoip_troubles.size());
}

void expose_coverage(Exposition& out, const Coverage& coverage) {
    out.gauge("mailweir_outbound_recipients", "Recipients outside the site, in the last day.", coverage.outbound);
    out.gauge("mailweir_uncovered_recipients", "Those of them that were under no rule.", coverage.uncovered);
    for (const auto& [source, recipients, domains] : coverage.sources) {
        Labels labels{{"client", source.client},
                      {"listener", source.local ? "local" : source.listener},
                      {"login", source.has_login ? "true" : "false"}};
        out.gauge("mailweir_uncovered_source_recipients", "The same for each of the largest sources.", recipients,
                  labels);
        labels.push_back({"sender_domain", ""});
        for (const UncoveredDomain& domain : domains) {
            labels.back().value = printable_ascii(domain.domain, max_key_value);
            out.gauge("mailweir_uncovered_domain_recipients", "The same for their largest senders' domains.",
                      domain.recipients, labels);
        }
    }
}

void expose_source(Exposition& out, const SourceStatus& source, TimePoint now) {
    const Labels labels{{"source", source.name}};
    out.gauge("mailweir_source_up", "Whether the source's last read was good.", source.trouble.empty(), labels);
    out.gauge("mailweir_source_rows", "The source's rows that are in force.", source.rows, labels);
    out.gauge("mailweir_source_bad_rows", "Its rows that cannot be used.", source.bad_rows, labels);
    if (source.read_at)
        out.gauge("mailweir_source_age_seconds", "Time since its last good read.",
                  in_seconds(std::max(now - *source.read_at, Duration())), labels);
}

void expose_outcomes(Exposition& out, const char* name, const char* help, const OutcomeCounts& counts, Labels labels) {
    labels.push_back({"outcome", ""});
    for (const auto& [outcome, count] : {std::pair{"sent", counts.sent},
                                         {"deferred", counts.deferred},
                                         {"bounced", counts.bounced},
                                         {"throttled", counts.throttled}}) {
        labels.back().value = outcome;
        out.counter(name, help, count, labels);
    }
}

void expose_providers(Exposition& out, const MilterStatus& milter) {
    if (const auto& dns = milter.dns) {
        out.counter("mailweir_dns_lookups_total", "Look-ups of a domain's MX.", dns->lookups);
        out.counter("mailweir_dns_failures_total", "Those of them that got no answer.", dns->failures);
    }
    const auto& feedback = milter.feedback;
    if (!feedback) return;
    out.gauge("mailweir_feedback_up", "Whether the MTA's log is followed, and shows the mail that flows.",
              feedback->is_up());
    out.gauge("mailweir_backed_off_keys", "Keys whose limits are cut because a receiver throttles.",
              milter.backed_off_keys);
    out.counter("mailweir_failures_total", "Bounces that have counted against a sender.", feedback->failures);
    out.counter("mailweir_complaints_total", "Complaints that have counted against a sender.", feedback->complaints);
    out.counter("mailweir_unmatched_reports_total", "Recipients in reports on mail that this node does not know.",
                feedback->unmatched_reports);
    expose_outcomes(out, "mailweir_outcomes_total", "The MTA's attempts to deliver to any provider.", feedback->counts,
                    {});
    for (const ProviderOutcomes& provider : feedback->busiest) {
        const Labels labels{{"provider", printable_ascii(provider.provider, max_key_value)}};
        expose_outcomes(out, "mailweir_provider_outcomes_total", "The same for each of the busiest providers.",
                        provider.counts, labels);
        out.counter("mailweir_provider_forwarded_total",
                    "Their recipients that an alias has forwarded, past the milter.", provider.counts.forwarded,
                    labels);
    }
    for (const Usage& row : milter.provider_paces)
        if (row.limit != unlimited)
            out.gauge(
                "mailweir_provider_limit", "Their limits that are in force, for the rule's period.", row.limit,
                {{"provider", printable_ascii(values_in(row.counter.key)({KeyField::Kind::provider}), max_key_value)},
                 {"rule", row.counter.rule},
                 {"metric", row.id.name()}});
}

void expose_queue(Exposition& out, const SidecarStatus& sidecar, TimePoint now) {
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<MailState>>([&](auto state) {
        const auto found = sidecar.totals.find(state.value);
        const Backlog backlog = found == sidecar.totals.end() ? Backlog() : found->second;
        const Labels labels{{"state", state.name}};
        out.gauge("mailweir_queue_messages", "Held messages.", backlog.messages, labels);
        out.gauge("mailweir_queue_bytes", "The size of the held messages, with their envelopes.", backlog.size, labels);
        out.gauge("mailweir_queue_oldest_age_seconds", "Time since the oldest held message arrived, or 0.",
                  in_seconds(std::max(now - backlog.oldest_arrived.value_or(now), Duration())), labels);
    });
    out.gauge("mailweir_queue_damaged_messages", "Messages that cannot be read, and are set aside.", sidecar.damaged);
    out.gauge("mailweir_deleted_messages", "Deleted messages that can still be restored.", sidecar.deleted.messages);
    out.gauge("mailweir_deleted_bytes", "The size of those messages.", sidecar.deleted.size);
    out.gauge("mailweir_queue_paused", "Whether an operator has stopped all releases.", sidecar.paused);
    out.gauge("mailweir_queue_expiring_messages", "Messages that will not get room within their lifetime.",
              sidecar.will_expire);
    out.counter("mailweir_queue_expired_total", "Messages that reached the end of their lifetime.", sidecar.expired);
}

void expose_shared(Exposition& out, const SharedStatus& shared) {
    for (const auto& [part, known] : {std::pair{"schedule", &shared.schedule}, {"messages", &shared.messages}})
        out.gauge("mailweir_shared_up", "Whether the sidecar can reach this part of the shared queue.", known->is_up(),
                  {{"part", part}});
    if (shared.to_move)
        out.gauge("mailweir_shared_messages_to_move",
                  "Messages yet to be moved between this node and the shared queue.", *shared.to_move);
}

void expose_relay(Exposition& out, const RelayStatus& relay) {
    const Labels::value_type name{"relay", relay.name};
    if (relay.availability)
        out.gauge("mailweir_relay_up", "Whether the relay worked when it was last tried.", relay.availability->is_up(),
                  {name});
    for (const auto& [state, count] : {std::pair{"busy", relay.busy_connections}, {"idle", relay.idle_connections}})
        out.gauge("mailweir_relay_connections", "Open connections to the relay.", count, {name, {"state", state}});
    out.gauge("mailweir_relay_max_connections", "The most connections that the relay may get.", relay.max_connections,
              {name});
    const DeliveryCounts& counts = relay.deliveries;
    for (const auto& [result, count] : {std::pair{"released", counts.released},
                                        {"returned", counts.returned},
                                        {"deferred", counts.deferred},
                                        {"refused", counts.refused}})
        out.counter("mailweir_deliveries_total", "Attempts to hand mail to the relay.", count,
                    {name, {"result", result}});
}

}  // namespace

std::string metrics_text(const StatusReport& report) {
    Exposition out;
    expose_process(out, "milter", report.milter.status);
    expose_process(out, "delayq", report.sidecar.status);
    if (const auto& milter = report.milter.status) {
        expose_milter(out, *milter);
        expose_coverage(out, milter->coverage);
        for (const auto& [node, is_up] : milter->other_nodes)
            out.gauge("mailweir_node_up", "Whether this node hears the other one, through Redis.", is_up,
                      {{"node", node}});
        expose_providers(out, *milter);
        for (const SourceStatus& source : milter->sources) expose_source(out, source, report.time);
    }
    if (const auto& sidecar = report.sidecar.status) {
        if (sidecar->knows_totals) expose_queue(out, *sidecar, report.time);
        if (sidecar->shared) expose_shared(out, *sidecar->shared);
        for (const RelayStatus& relay : sidecar->relays) expose_relay(out, relay);
    }
    return out.text();
}

}  // namespace mailweir
