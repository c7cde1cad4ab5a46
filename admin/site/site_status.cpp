// The part of SiteAdmin that asks all nodes how they are.
#include <fmt/format.h>

#include "admin/keys/directive_admin.hpp"
#include "admin/site/site_admin.hpp"

namespace mailweir {
namespace {

void add_queue_of(const SidecarStatus& other, SidecarStatus& sum) {
    for (const auto& [state, backlog] : other.totals) sum.totals[state].add(backlog);
    sum.will_expire += other.will_expire;
    sum.paused = sum.paused || other.paused;
}

// What all nodes find, such as that Redis is down, is told once.
void add_findings_of(const NodeHealth& other, const Diagnosis& own, Diagnosis& site) {
    const std::string& name = other.node.name;
    if (other.diagnosis.health != Health::ok) site.health = std::max(site.health, Health::degraded);
    if (!other.node.trouble.empty()) {
        site.problems.push_back(fmt::format("node {} does not answer", name));
        site.effects.push_back(
            fmt::format("until {0} is back, its mail and its history are left out, and no key can be thawed; "
                        "if it is gone for good, run: mailweir node forget {1}",
                        name, shell_word(name)));
        return;
    }
    for (const auto findings : {&Diagnosis::problems, &Diagnosis::effects})
        for (const std::string& finding : other.diagnosis.*findings)
            if (std::ranges::count(own.*findings, finding) == 0)
                (site.*findings).push_back(fmt::format("on {}: {}", name, finding));
}

}  // namespace

SystemStatus SiteAdmin::status_of_site(bool is_fresh) const {
    auto reports = Nodes::on_each(nodes().all(), [&](const Node& node) {
                       return is_fresh ? fresh_status_report(nodes(), node) : quick_status_report(nodes(), node);
                   }).replies;
    const StatusReport& own = std::ranges::find_if(reports, [](const auto& one) { return one.first.is_self; })->second;
    const Diagnosis of_own = Diagnosis::of(own);
    SystemStatus status{own, of_own};
    const std::vector<Node> with_queues = nodes().with_queues();
    for (auto& [node, report] : reports) {
        if (!node.is_self && node.trouble.empty() && !report.milter.status && !report.sidecar.status)
            node.trouble = report.milter.trouble;
        if (!node.name.empty())
            status.nodes.push_back({node, node.trouble.empty() ? Diagnosis::of(report) : Diagnosis{Health::down}});
        if (node.is_self) continue;
        add_findings_of(status.nodes.back(), of_own, status.diagnosis);
        auto& sum = status.report.sidecar.status;
        if (!sum || !report.sidecar.status) continue;
        sum->deleted.add(report.sidecar.status->deleted);
        if (std::ranges::count(with_queues, node.id, &Node::id) > 0) add_queue_of(*report.sidecar.status, *sum);
    }
    return status;
}

SystemStatus SiteAdmin::status() const {
    require_whole_site();
    return status_of_site(true);
}

SystemStatus SiteAdmin::quick_status() const {
    SystemStatus site = status_of_site(false);
    if (actor().scope.is_whole_site()) return site;
    SystemStatus status{.diagnosis = {.health = site.diagnosis.health, .effects = Diagnosis::of(site.report).effects},
                        .has_scope = true};
    if (!site.report.milter.status) return status;
    std::vector<std::string>& keys = status.frozen_keys.emplace();
    for (const Directive& freeze : DirectiveAdmin(*this).frozen_keys()) keys.push_back(freeze.counter.key);
    return status;
}

WithWarnings<std::vector<MinuteOfMail>> SiteAdmin::activity() const {
    require_whole_site();
    const auto answers = nodes().ask(nodes().all(), NodePart::milter, AskActivity());
    answers.require_any();
    std::map<TimePoint, VerdictCounts> sums;
    for (const auto& [node, minutes] : answers.replies)
        for (const auto& [start, verdicts] : minutes)
            for (const auto& [verdict, count] : verdicts) sums[start][verdict] += count;
    WithWarnings<std::vector<MinuteOfMail>> result;
    for (auto& [start, verdicts] : sums) result.value.push_back({start, std::move(verdicts)});
    answers.add_warnings("its mail is left out", result.warnings);
    return result;
}

std::vector<std::string> SiteAdmin::forget_node(const std::string& name) const {
    require_whole_site();
    const Node& node = nodes().named(name);
    if (node.trouble.empty())
        throw Failure(EX_USAGE, fmt::format("node {} is running: stop its milter for good first", node.name));
    std::vector<std::string> warnings;
    audited("node forget", node.name, [&] {
        nodes().call(nodes().self(), NodePart::nodes, SyncNode{node.id});
        for (const SilentNode& other : nodes().sync())
            if (other.node.id != node.id) warnings.push_back(other.text("it learns of this when it is back"));
        return "done";
    });
    return warnings;
}

}  // namespace mailweir
