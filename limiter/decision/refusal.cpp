#include "limiter/decision/refusal.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

std::string limit_in_words(const Rule& rule, const std::string& amount) {
    return fmt::format("Rate limit {} allows {} per {}", rule.name, amount, rule.period.text());
}

// What a rule's own reply can tell of the limit that was met.
struct Met {
    LimitId id;
    std::uint64_t limit = 0;
    std::uint64_t used = 0;
    TimePoint retry_at;
};

std::string own_reply(const Rule& rule, const std::optional<Met>& met) {
    constexpr std::size_t max_length = 480;
    std::string text = boost::ireplace_all_copy(rule.reply, "{rule}", rule.name);
    if (!met) return text;
    boost::ireplace_all(text, "{limit}", met->id.format_amount(met->limit));
    boost::ireplace_all(text, "{used}", met->id.format_amount(met->used));
    boost::ireplace_all(text, "{period}", rule.period.text());
    boost::ireplace_all(text, "{retry_at}", rfc3339(std::chrono::ceil<std::chrono::seconds>(met->retry_at)));
    return text.substr(0, max_length);
}

Refusal refusal_by(const Rule& rule, const std::string& key, const std::string& default_text,
                   const std::optional<Met>& met = {}) {
    const bool permanent = rule.action == Action::reject;
    return {.counter = {rule.name, key},
            .code = permanent ? 550 : 451,
            .status = permanent ? "5.7.1" : "4.7.1",
            .text = rule.reply.empty() ? default_text : own_reply(rule, met)};
}

// To a client, 452 means that the recipients so far are fine, and the rest need another transaction.
Refusal for_too_many_recipients(Refusal refusal) {
    if (refusal.code == 451) {
        refusal.code = 452;
        refusal.status = "4.5.3";
    }
    return refusal;
}

Refusal refusal_for_failures(const Rule& rule, const std::string& key, const OutcomeCheck& check, TimePoint now) {
    const auto& [id, limit] = check.limit;
    const TimePoint ends = check.ends.value_or(now);
    const char* trouble = id.descriptor().counted == OutcomeKind::deferred ? "been deferred" : "bounced";
    if (id.descriptor().counted == OutcomeKind::complaint) trouble = "drawn complaints";
    const std::string text =
        fmt::format("{}, and too much mail has {}; try again in {}", limit_in_words(rule, id.in_words(limit)), trouble,
                    format_duration(ends - now));
    return refusal_by(rule, key, text, Met{id, limit, check.used, ends});
}

int strictness(const Refusal& refusal) {
    if (refusal.code == 550) return 2;
    return refusal.code == 552 ? 1 : 0;
}

}  // namespace

Refusal refusal_always(const Rule& rule) {
    return refusal_by(rule, "",
                      fmt::format("Rule {} does not accept this mail{}", rule.name,
                                  rule.action == Action::reject ? "" : " now; try again later"));
}

Refusal refusal_for_lack_of_room(const Plan& plan, const StoreOutcome& outcome, std::size_t claim) {
    const Plan::Match& match = plan.matches[claim];
    const Rule& rule = *match.rule;
    const Claim& asked = plan.request.claims[claim];
    if (match.failing) return refusal_for_failures(rule, asked.counter.key, *match.failing, outcome.now);
    const Shortfall shortfall = outcome.claims[claim].shortfall.value_or(Shortfall());
    const Metric metric = shortfall.metric.value_or(Metric::count);
    const Duration wait = plan.until_judged_again(claim, shortfall.wait);
    const LimitId id =
        match.distinct != nullptr ? LimitId{LimitKind::distinct, match.distinct->name()} : LimitId::of(metric);
    const Met met{id, asked.limits[metric], outcome.claims[claim].used[metric], outcome.now + wait};

    std::uint64_t recipients = asked.recipients + (asked.needs_groups() ? match.recipients.size() : 0);
    if (match.distinct != nullptr && !match.distinct->is_of_recipient()) recipients = 1;
    std::string advice =
        "there will be room " + (rule.period.unit ? "at " + rfc3339(met.retry_at) : "in " + format_duration(wait));
    if (first_excess({}, cost_of(plan.request.size, 1, false), asked.limits))
        advice = "this message will never fit";
    else if (first_excess({}, cost_of(plan.request.size, recipients, false), asked.limits))
        advice = "send to fewer recipients at a time";

    const Refusal refusal =
        refusal_by(rule, asked.counter.key, limit_in_words(rule, id.in_words(met.limit)) + "; " + advice, met);
    return metric == Metric::recipients && recipients > 1 ? for_too_many_recipients(refusal) : refusal;
}

std::optional<Refusal> refusal_by_cap(const Plan::Cap& cap, Bytes size, std::size_t recipients, TimePoint now,
                                      bool is_at_rcpt) {
    const Rule& rule = *cap.match.rule;
    const auto too_large = cap.excess(size, 1);
    const auto metric = too_large ? too_large : cap.excess(size, recipients);
    if (!metric || !rule.refuses() || rule.dry_run) return std::nullopt;
    const Met met{LimitId::of(*metric), cap.limits[*metric], cost_of(size, recipients, false)[*metric], now};
    Refusal refusal = refusal_by(rule, cap.key, limit_in_words(rule, met.id.in_words(met.limit)), met);
    if (*metric == Metric::recipients && is_at_rcpt) return for_too_many_recipients(std::move(refusal));
    // After the content, a client would only send the same message again.
    refusal.code = 552;
    refusal.status = *metric == Metric::recipients ? "5.5.3" : "5.3.4";
    return refusal;
}

Refusal refusal_for_size(const Rule& rule, const Claim& claim, Bytes size, Metric metric) {
    return {.counter = claim.counter,
            .code = 552,
            .status = "5.3.4",
            .text = fmt::format("{}; a message of {} bytes will never fit",
                                limit_in_words(rule, LimitId::of(metric).in_words(claim.limits[metric])), size)};
}

Refusal refusal_for_lack_of_store() {
    return {.code = 451, .status = "4.3.0", .text = "The rate limiter cannot reach its counters; try again later"};
}

Refusal refusal_for_doubt(const CounterId& counter) {
    return {.counter = counter,
            .code = 451,
            .status = "4.3.0",
            .text = fmt::format("Rule {} cannot judge this mail now; try again later", counter.of_rule().rule)};
}

Refusal refusal_for_queue(const Verdict& verdict, bool is_full) {
    if (verdict.held.empty())
        return {.code = 451, .status = "4.3.1", .text = "The queue cannot take this mail; try again later"};
    const Hold& hold = verdict.held.front().holds.front();
    return {.counter = {hold.rule, hold.key},
            .code = 451,
            .status = "4.3.1",
            .text = fmt::format("Rule {} delays this mail, and the queue {}; try again later", hold.rule,
                                is_full ? "is full" : "cannot be written")};
}

Refusal naming_recipient(Refusal refusal, std::string_view recipient) {
    constexpr std::size_t max_shown = 100;
    refusal.text = fmt::format("<{}>: {}", printable_ascii(recipient, max_shown), refusal.text);
    return refusal;
}

std::optional<Refusal> strictest_refusal(const std::vector<Refusal>& reasons, const Rules& rules, Doubts doubts) {
    std::optional<Refusal> strictest;
    for (Refusal reason : reasons) {
        const Rule* rule = reason.code >= 500 ? rules.find(reason.counter.of_rule().rule) : nullptr;
        if (rule != nullptr && is_in_doubt(*rule, reason.counter.key, doubts))
            reason = refusal_for_doubt(reason.counter);
        if (!strictest || strictness(reason) > strictness(*strictest)) strictest = std::move(reason);
    }
    return strictest;
}

}  // namespace mailweir
