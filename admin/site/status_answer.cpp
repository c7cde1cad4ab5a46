// The JSON fields of `status`.
#include "admin/json/coverage_json.hpp"
#include "admin/site/site_admin.hpp"
#include "admin/sources/source_admin.hpp"

namespace mailweir {
namespace {

OneOf up_or_down(bool is_up) {
    return {is_up ? "up" : "down", {"up", "down"}};
}

void add_verdicts(const VerdictCounts& counts, JsonFields& fields) {
    const auto count = [&](const char* verdict) { return counts.contains(verdict) ? counts.at(verdict) : 0; };
    for (const char* verdict : {"accept", "hold", "reject", "tempfail"}) fields.add(verdict, count(verdict));
    fields.add_if(counts.contains("discard"), "discard", count("discard"));
}

Nested process_or_null(const auto& process, bool is_null) {
    return {[&process](JsonFields& fields) {
                fields.set_name("Process");
                fields.add("state", up_or_down(process.status.has_value()));
                fields.add("since", process.status ? std::optional(process.status->started) : std::nullopt);
                fields.add("reason", process.status ? "" : process.trouble);
            },
            is_null};
}

void add_availability(const std::optional<Availability>& known, TimePoint now, JsonFields& fields) {
    const Availability it = known.value_or(Availability());
    fields.add("state", OneOf{known ? up_or_down(it.is_up()).word : "unknown", {"up", "down", "unknown"}});
    fields.add("since", null_unless(known.has_value(), it.since));
    fields.add("reason", it.trouble);
    fields.add("last_drop", nested_or_null(it.last_drop, [&](TimePoint time, JsonFields& drop) {
                   drop.add("time", time);
                   drop.add("seconds",
                            std::chrono::ceil<std::chrono::seconds>((it.is_up() ? it.since : now) - time).count());
               }));
}

Nested availability_of(const std::optional<Availability>& known, TimePoint now) {
    return {[known, now](JsonFields& fields) {
        fields.set_name("Availability");
        add_availability(known, now, fields);
    }};
}

struct RelayAnswer {
    RelayStatus relay;
    TimePoint now;
};

void describe(const RelayAnswer& answer, JsonFields& fields) {
    const RelayStatus& relay = answer.relay;
    fields.set_name("Relay");
    fields.add("name", relay.name);
    fields.add("address", relay.address);
    add_availability(relay.availability, answer.now, fields);
    fields.add("connections", Nested{[&](JsonFields& connections) {
                   connections.add("busy", relay.busy_connections);
                   connections.add("idle", relay.idle_connections);
                   connections.add("max", relay.max_connections);
               }});
    fields.add("deliveries", Nested{[&](JsonFields& deliveries) {
                   deliveries.add("released", relay.deliveries.released);
                   deliveries.add("returned", relay.deliveries.returned);
                   deliveries.add("deferred", relay.deliveries.deferred);
                   deliveries.add("refused", relay.deliveries.refused);
               }});
}

void add_backlog(const Backlog& backlog, JsonFields& fields) {
    fields.add("messages", backlog.messages);
    fields.add("size", backlog.size);
    fields.add("oldest", nested_or_null(backlog.oldest_arrived, [&](TimePoint arrived, JsonFields& oldest) {
                   oldest.add("id", backlog.oldest_id);
                   oldest.add("arrived", arrived);
               }));
}

void add_queue(SidecarStatus sidecar, const std::optional<MilterStatus>& milter, JsonFields& fields) {
    add_backlog(sum_of(sidecar.totals), fields);
    fields.add("max_size", milter ? std::optional(milter->max_queue_size) : std::nullopt);
    fields.add("paused", sidecar.paused);
    fields.add("damaged", sidecar.damaged);
    fields.add("expired", sidecar.expired);
    fields.add("will_expire", sidecar.will_expire, "Messages that will not get room within their lifetime");
    fields.add("deleted", Nested{[&](JsonFields& deleted) {
                   deleted.add("messages", sidecar.deleted.messages);
                   deleted.add("size", sidecar.deleted.size);
               }},
               "Mail that can still be restored, which is in no other figure");
    fields.add("states", Nested{[&](JsonFields& states) {
                   boost::mp11::mp_for_each<boost::describe::describe_enumerators<MailState>>([&](auto state) {
                       states.add(state.name, Nested{[&](JsonFields& backlog) {
                                      backlog.set_name("Backlog");
                                      add_backlog(sidecar.totals[state.value], backlog);
                                  }});
                   });
               }});
}

void add_sidecar_parts(const StatusReport& report, JsonFields& fields) {
    const bool is_up = report.sidecar.status.has_value();
    const SidecarStatus sidecar = report.sidecar.status.value_or(SidecarStatus());
    std::vector<RelayAnswer> relays;
    relays.reserve(sidecar.relays.size());
    for (const RelayStatus& relay : sidecar.relays) relays.push_back({relay, report.time});
    fields.add("relays", null_unless(is_up, relays));
    fields.add("queue", Nested{[&](JsonFields& queue) { add_queue(sidecar, report.milter.status, queue); },
                               !is_up || !sidecar.knows_totals});
    fields.add("shared", nested_or_null(sidecar.shared, [&](const auto& it, JsonFields& shared) {
                   shared.add("url", it.url);
                   shared.add("schedule", availability_of(it.schedule, report.time));
                   shared.add("messages", availability_of(it.messages, report.time));
                   shared.add("rebuilding", it.rebuilding);
                   shared.add("unsharing", it.unsharing);
                   shared.add("to_move", it.to_move);
               }));
}

}  // namespace

void describe(const FullKey& full, JsonFields& fields) {
    fields.add("key", full.key);
    fields.add("reason", full.reason);
}

void describe(const DnsStatus& dns, JsonFields& fields) {
    fields.add("state", up_or_down(!dns.is_down()));
    fields.add("reason", dns.trouble);
    fields.add("lookups", dns.lookups);
    fields.add("failures", dns.failures);
    fields.add("cached", dns.cached);
}

void describe(const FeedbackStatus& feedback, JsonFields& fields) {
    const char* const if_not_up = feedback.trouble.empty() ? "quiet" : "down";
    fields.add("log", feedback.log);
    fields.add("state", OneOf{feedback.is_up() ? "up" : if_not_up, {"up", "quiet", "down"}});
    fields.add("reason", feedback.trouble);
    fields.add("last_attempt", feedback.last_attempt);
}

void describe(const MinuteOfMail& minute, JsonFields& fields) {
    fields.add("time", minute.start);
    add_verdicts(minute.verdicts, fields);
}

void describe(const NodeHealth& health, JsonFields& fields) {
    const Node& node = health.node;
    fields.set_name("Node");
    fields.add("name", node.name);
    fields.add("is_self", node.is_self);
    fields.add("state", up_or_down(node.trouble.empty()), "Whether it can be asked");
    fields.add("reason", node.trouble);
    fields.add("last_heard", node.last_heard);
    fields.add("shared_queue", node.shares_queue);
    fields.add("health", health.diagnosis.health);
    fields.add("problems", health.diagnosis.problems);
}

void describe(const SystemStatus& status, JsonFields& fields) {
    const StatusReport& report = status.report;
    const bool is_up = report.milter.status.has_value();
    const MilterStatus milter = report.milter.status.value_or(MilterStatus());
    fields.set_name("Status");
    fields.add("health", status.diagnosis.health);
    fields.add("problems", status.diagnosis.problems);
    fields.add("notes", status.diagnosis.notes);
    fields.add("effects", status.diagnosis.effects, "What it means for mail that a process or a node is down");
    fields.add("nodes", status.nodes, "Empty without Redis. `health` and `queue` are of all, and the rest of this one");
    fields.add("milter", process_or_null(report.milter, status.has_scope));
    fields.add("delayq", process_or_null(report.sidecar, status.has_scope));
    fields.add("verdicts", Nested{[&](JsonFields& verdicts) { add_verdicts(milter.verdicts, verdicts); }, !is_up});
    fields.add("store", Nested{[&](JsonFields& store) {
                                   store.add("kind", OneOf{milter.on_redis ? "redis" : "memory", {"memory", "redis"}});
                                   add_availability(milter.store, report.time, store);
                               },
                               !is_up});
    add_sidecar_parts(report, fields);
    fields.add("frozen_keys", status.has_scope ? status.frozen_keys : null_unless(is_up, milter.frozen_keys));
    fields.add("full_keys", null_unless(is_up, milter.full_keys));
    fields.add("dry_runs", null_unless(is_up, milter.dry_runs), "The rules that stop no mail");
    fields.add("first_weeks", null_unless(is_up, milter.first_weeks),
               "By rule with `earn`: until when its keys have the cap");
    fields.add("coverage", null_unless(is_up, milter.coverage), "Of the last day");
    fields.add("sources", null_unless(is_up, milter.sources));
    fields.add("dns", milter.dns);
    fields.add("feedback", milter.feedback);
}

}  // namespace mailweir
