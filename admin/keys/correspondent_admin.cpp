#include "admin/keys/correspondent_admin.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "admin/keys/key_support.hpp"
#include "common/base/failure.hpp"
#include "common/control/call.hpp"
#include "config/config.hpp"
#include "replay/simulation/peak_finder.hpp"
#include "replay/simulation/simulation.hpp"
#include "sources/sources.hpp"

namespace mailweir {
namespace {

void warn_of_freezes(const Rule& rule, const replay::RuleTally& tally, std::vector<std::string>& warnings) {
    for (const auto* named : tally.ranked(Metric::count))
        if (const auto& [key, of_key] = *named; of_key.frozen_at)
            warnings.push_back(
                fmt::format("rule {} would have frozen {} at {}; if it was stolen, its victims are now "
                            "known and its mail earns, so run: mailweir thaw KEY --reset --since DURATION",
                            rule.name, key_as_typed(key), rfc3339(*of_key.frozen_at)));
}

// Returns how many keys have any.
std::uint64_t send_peaks(ControlPeer& milter, const std::vector<PastCharge>& peaks) {
    constexpr std::size_t batch_size = 1000;
    std::set<std::string> keys;
    for (const PastCharge& peak : peaks)
        if (peak.charge.counter.is_of_peaks()) keys.insert(peak.charge.counter.key);
    for (std::span rest(peaks); !rest.empty(); rest = rest.subspan(std::min(batch_size, rest.size()))) {
        const auto batch = rest.first(std::min(batch_size, rest.size()));
        call(milter, Learn{.peaks = {batch.begin(), batch.end()}});
    }
    return keys.size();
}

}  // namespace

WithWarnings<LearnResult> CorrespondentAdmin::learn(
    const Path& config_file, const replay::Options& logs,
    const std::function<void(const replay::Progress&)>& on_progress) const {
    constexpr std::size_t recipients_at_a_time = 2000;
    require_whole_site();
    Config config = read_config(config_file);
    read_sources_once(config.sources, config.rules);
    config.rules.set_first_weeks(Duration());  // or a thief in the logs' first weeks would have the cap
    const TimePoint oldest = system_now() - config.rules.correspondents.memory;
    ControlClient milter = milter_client();
    call(milter, Learn());  // fails at once if the milter cannot learn

    WithWarnings<LearnResult> result;
    LearnResult& counts = result.value;
    std::unique_ptr<replay::Simulation> simulation;  // to tell of a thief in the logs
    std::unique_ptr<replay::PeakFinder> peak_finder;
    Learn batch;
    std::size_t recipients = 0;
    const auto send_batch = [&] {
        if (std::exchange(recipients, 0) > 0) counts.learnt_from += call(milter, std::exchange(batch, {}));
    };
    const auto take = [&](const maillog::LoggedMail& mail) {
        const auto& [message, arrived, left, troubles, to_mailbox] = mail;
        peak_finder->add(message, arrived, left, troubles);
        if (arrived >= oldest) simulation->receive(message, arrived);
        if (left.empty()) return;
        ++counts.messages;
        counts.too_old += arrived < oldest ? 1U : 0U;
        if (arrived < oldest) return;
        batch.mail.push_back(SentMail::of(message, left, arrived));
        recipients += left.size();
        if (recipients >= recipients_at_a_time) send_batch();
    };
    const auto begin = [&] {
        counts = {};
        peak_finder = std::make_unique<replay::PeakFinder>(config.rules, config.store.max_keys);
        simulation = std::make_unique<replay::Simulation>(config);
    };
    replay::Report read;
    audited("learn", fmt::to_string(fmt::join(logs.logs, " ")), [&] {
        read = replay::read_logs(logs, config, {take, begin}, on_progress);
        send_batch();
        counts.earning_keys = send_peaks(milter, peak_finder->finish(system_now()));
        call(milter, Learn());
        return counted(counts.learnt_from, "message");
    });

    for (const Rule& rule : config.rules.list) warn_of_freezes(rule, simulation->tally_of(rule), result.warnings);
    if (read.lines.not_understood.count > 0)
        result.warnings.push_back(fmt::format("lines that are not understood were skipped: {}, first at {}",
                                              read.lines.not_understood.count, read.lines.not_understood.first()));
    if (counts.too_old > 0 && counts.too_old == counts.messages)
        result.warnings.emplace_back("all the mail is older than [correspondents] memory, so nothing is learnt");
    return result;
}

WithWarnings<Forgotten> CorrespondentAdmin::forget(const ForgetRequest& request) const {
    ControlClient milter = milter_client();
    WithWarnings<Forgotten> result;
    audited("forget", request.key, [&] {
        result.value = forget_all_pages(
            milter, {key_in_scope(request.key), request.since ? system_now() - *request.since : TimePoint()});
        return counted(result.value.correspondents, "correspondent");
    });
    if (result.value.keys == 0 && !request.since)
        result.warnings.push_back(fmt::format("{} has no correspondents: check the spelling", request.key));
    return result;
}

Parameters<ForgetRequest> forget_parameters() {
    return {{key_argument(), &ForgetRequest::key},
            {{"since", "DURATION", "Only those who became known within this time, such as 3d"}, &ForgetRequest::since}};
}

void describe(const Forgotten& forgotten, JsonFields& fields) {
    fields.set_name("Forgotten");
    fields.add("keys", forgotten.keys);
    fields.add("forgotten", forgotten.correspondents);
}

void describe(const LearnResult& result, JsonFields& fields) {
    fields.set_name("Learnt");
    fields.add("messages", result.messages);
    fields.add("too_old", result.too_old);
    fields.add("learnt_from", result.learnt_from);
    fields.add("earning_keys", result.earning_keys);
}

}  // namespace mailweir
