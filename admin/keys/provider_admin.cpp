#include "admin/keys/provider_admin.hpp"

#include "admin/keys/usage_rows.hpp"
#include "limiter/service/key_requests.hpp"
#include "milter/session/status.hpp"

namespace mailweir {
namespace {

void add_outcomes(ProviderOutcomes& sum, const ProviderOutcomes& more) {
    for (const auto count : {&OutcomeCounts::sent, &OutcomeCounts::deferred, &OutcomeCounts::bounced,
                             &OutcomeCounts::throttled, &OutcomeCounts::forwarded})
        sum.counts.*count += more.counts.*count;
    sum.since = std::min(sum.since, more.since);
    sum.is_named_by_dns = sum.is_named_by_dns || more.is_named_by_dns;
    if (more.last_reply_at > sum.last_reply_at)
        std::tie(sum.last_reply, sum.last_reply_at) = std::tie(more.last_reply, more.last_reply_at);
}

// The busiest comes first.
WithWarnings<std::vector<ProviderReport>> outcomes_of_all(Nodes& nodes) {
    const auto answers = nodes.ask(nodes.all(), NodePart::milter, AskProviders());
    answers.require_any();
    WithWarnings<std::vector<ProviderReport>> result;
    answers.add_warnings("its counts are left out", result.warnings);
    std::map<std::string, std::size_t> places;
    for (const auto& [node, followed] : answers.replies) {
        if (!followed)
            result.warnings.push_back("what receivers answer is not known without [feedback] log" +
                                      (answers.replies.size() > 1 ? " on " + node.name : ""));
        for (const ProviderOutcomes& outcomes : followed.value_or(std::vector<ProviderOutcomes>())) {
            const auto [place, is_new] = places.try_emplace(outcomes.provider, result.value.size());
            is_new ? result.value.push_back({outcomes, true})
                   : add_outcomes(result.value[place->second].outcomes, outcomes);
        }
    }
    if (answers.replies.size() > 1)
        std::ranges::stable_sort(result.value, std::greater(),
                                 [](const ProviderReport& one) { return one.outcomes.counts.attempts(); });
    return result;
}

void add_counted_providers(ControlPeer& milter, std::vector<ProviderReport>& reports) {
    const KeyField field{KeyField::Kind::provider};
    std::vector<Usage> rows;
    visit_counters(milter, keys_matching(milter, {"provider:*"}), [&](const std::vector<Usage>& page) {
        std::ranges::copy_if(page, std::back_inserter(rows),
                             [&](const Usage& row) { return per_of(row.counter.key) == Per{field}; });
        return true;
    });
    std::ranges::stable_sort(rows, std::greater(), [](const Usage& row) { return std::pair(row.waiting, row.used); });
    std::set<std::string> seen;
    for (const ProviderReport& report : reports) seen.insert(report.outcomes.provider);
    for (const Usage& row : rows)
        if (std::string name = values_in(row.counter.key)(field); seen.insert(name).second)
            reports.push_back({{.provider = std::move(name), .is_named_by_dns = true}});
}

// Returns the provider's own key first. The busiest host is a smarthost if no domain names it, and `global` paces that.
std::vector<std::string> keys_that_pace(const ProviderReport& report, bool is_busiest,
                                        const std::vector<std::string>& backed_off) {
    constexpr std::size_t most = 20;
    const KeyField field{KeyField::Kind::provider};
    std::vector<std::string> keys{key_part(field, report.outcomes.provider)};
    if (is_busiest && !report.outcomes.is_named_by_dns) keys.emplace_back("global");
    for (const std::string& key : backed_off)
        if (keys.size() < most && key != keys.front() && values_in(key)(field) == report.outcomes.provider)
            keys.push_back(key);
    return keys;
}

// No mail is counted under a host that no domain names, so its own key has no pace.
void add_paces(const std::vector<Usage>& rows, const std::vector<std::string>& keys, ProviderReport& report) {
    std::set<std::tuple<std::string, std::string, LimitId>> seen;
    for (const std::string& key : keys) {
        const std::string typed = key_as_typed(key);
        for (const Usage& row : rows) {
            const bool is_in_force = key != keys.front() || report.outcomes.is_named_by_dns || is_of_known_key(row);
            if (row.counter.key != typed || !is_in_force || !seen.emplace(row.counter.rule, typed, row.id).second)
                continue;
            report.pace.push_back(row);
            if (row.held) report.held = std::max(report.held.value_or(0), *row.held);
        }
    }
    if (report.pace.empty()) report.held = 0;
}

}  // namespace

WithWarnings<std::vector<ProviderReport>> ProviderAdmin::providers(const ProvidersRequest& request) const {
    require_whole_site();
    ControlClient milter = milter_client();
    WithWarnings<std::vector<ProviderReport>> result = outcomes_of_all(nodes());
    std::vector<ProviderReport>& reports = result.value;
    // Behind a smarthost the log names no provider, and only the counters do.
    if (reports.empty() || !reports.front().outcomes.is_named_by_dns) add_counted_providers(milter, reports);
    reports.resize(std::min(reports.size(), request.most));

    const std::vector<std::string> backed_off = call(milter, AskBackedOffKeys());
    std::vector<std::vector<std::string>> keys_of_report;
    std::set<std::string> keys;
    for (const ProviderReport& report : reports) {
        const auto& own = keys_of_report.emplace_back(keys_that_pace(report, &report == reports.data(), backed_off));
        keys.insert(own.begin(), own.end());
    }
    std::vector<Usage> rows = call(milter, AskUsageOfKeys{{keys.begin(), keys.end()}});
    complete(nodes(), milter, rows);
    for (std::size_t i = 0; i < reports.size(); ++i) add_paces(rows, keys_of_report[i], reports[i]);
    if (const auto feedback = call(milter, AskMilterStatus()).feedback; feedback && !feedback->is_up())
        result.warnings.emplace_back("the log is not being followed, so the counts are behind; see: mailweir status");
    return result;
}

Parameters<ProvidersRequest> provider_parameters() {
    return {{lines_argument(ProvidersRequest().most, 1000), &ProvidersRequest::most}};
}

void describe(const ProviderReport& report, JsonFields& fields) {
    const ProviderOutcomes& outcomes = report.outcomes;
    fields.set_name("Provider");
    fields.add("provider", outcomes.provider);
    fields.add("sent", null_unless(report.has_outcomes, outcomes.counts.sent));
    fields.add("deferred", null_unless(report.has_outcomes, outcomes.counts.deferred));
    fields.add("bounced", null_unless(report.has_outcomes, outcomes.counts.bounced));
    fields.add("throttled", null_unless(report.has_outcomes, outcomes.counts.throttled));
    fields.add("forwarded", null_unless(report.has_outcomes, outcomes.counts.forwarded),
               "Of the sent and the bounced, those that an alias has forwarded, which no rule could pace");
    fields.add("since", null_unless(report.has_outcomes, outcomes.since));
    fields.add("pace", report.pace);
    fields.add("held", report.held);
    fields.add("last_reply", outcomes.last_reply);
    fields.add("last_reply_at", outcomes.last_reply_at);
}

}  // namespace mailweir
