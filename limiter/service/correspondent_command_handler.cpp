#include "limiter/service/correspondent_command_handler.hpp"

#include <algorithm>

#include "common/base/failure.hpp"
#include "common/base/log.hpp"
#include "common/control/call.hpp"
#include "limiter/decision/answers.hpp"
#include "limiter/decision/outcomes.hpp"
#include "limiter/service/key_resolution.hpp"

namespace mailweir {

void CorrespondentCommandHandler::add_handlers(ControlHandlers& handlers) {
    handle<Learn>(handlers, [this](const Learn& request) { return learn(request); });
    handle<AskKnown>(handlers, [this](const AskKnown& request) { return known(request); });
    handle<Forget>(handlers, [this](const Forget& request) { return forget(request); });
    handle<AskIncidents>(handlers, [this](const AskIncidents& request) { return incidents(request); });
}

std::uint64_t CorrespondentCommandHandler::learn(const Learn& request) {
    const auto rules = limiter_.rules();
    if (!rules->learns() && std::ranges::none_of(rules->list, [](const Rule& rule) { return rule.earn.has_value(); }))
        throw Failure(EX_CONFIG,
                      "no rule of the running milter has known in its when or exempt, or earn: add one, as a dry run "
                      "if need be, and reload");
    const std::uint64_t learnt_from = learn_from(*rules, request.mail, limiter_.store());
    limiter_.store().raise(request.peaks);
    if (const std::string trouble = limiter_.store().availability().trouble; !trouble.empty())
        throw Failure(EX_TEMPFAIL, "learn again when the store is back: " + trouble);
    // A reset that clears nothing still has every sidecar try its waiting mail again.
    if (request.mail.empty() && request.peaks.empty())
        rules->directives->order({.kind = Directive::Kind::reset, .is_broad = true}, clock_());
    return learnt_from;
}

AskKnown::Reply CorrespondentCommandHandler::known(const AskKnown& request) {
    const auto rules = limiter_.rules();
    if (!rules->learns()) throw Failure(EX_USAGE, "nobody is known, since no rule has known in its when or exempt");
    CounterStore& store = limiter_.store();
    AskKnown::Reply known;
    bool is_in_doubt = false;
    for (const SentMail& mail : request.mail) {
        const Message message{.sender = mail.sender, .recipients = mail.recipients, .user = mail.user};
        KnownRecipients found = needing_store(store, [&] { return known_recipients(*rules, message, store); });
        is_in_doubt = is_in_doubt || found.in_doubt;
        known.push_back(std::move(found.recipients));
    }
    // A store in doubt may take correspondents for strangers, whose mail may be about to be deleted.
    if (is_in_doubt)
        throw Failure(EX_TEMPFAIL, "who is known cannot be told while the store is down: " + store.doubt());
    return known;
}

Forgotten CorrespondentCommandHandler::forget(const Forget& request) {
    const auto rules = limiter_.rules();
    CounterStore& store = limiter_.store();
    const std::vector<KeyPattern> patterns = patterns_of_owners(request.key, *rules);
    const auto is_one_owner = [](const KeyPattern& pattern) {
        return pattern.key() && pattern.per().front().is_address();
    };
    Forgotten result;
    OwnerPage page;
    for (const KeyPattern& pattern : patterns) {
        result.patterns.push_back(pattern.text());
        if (is_one_owner(pattern))
            page.owners.insert(page.owners.end(), {*pattern.key(), std::string(bounced_of) + *pattern.key()});
    }
    if (!std::ranges::all_of(patterns, is_one_owner))
        page = needing_store(store, [&] { return store.scan_owners(request.cursor); });

    std::set<std::string> keys;
    for (const std::string& stored : page.owners) {
        const std::string owner = stored.substr(stored.starts_with(bounced_of) ? bounced_of.size() : 0);
        const auto matches = [&](const KeyPattern& pattern) {
            return pattern.matches(pattern.per(), values_in(owner));
        };
        if (std::ranges::none_of(patterns, matches)) continue;
        const std::uint64_t forgotten = needing_store(store, [&] { return store.forget({stored, request.since}); });
        if (forgotten == 0) continue;
        result.keys += keys.insert(owner).second ? 1U : 0U;
        result.correspondents += forgotten;
        Log("milter").info("forget", {{"key", key_as_typed(owner)}, {"correspondents", forgotten}, {"by", "operator"}});
    }
    // A reset that clears nothing still has the other nodes bring their copies of the correspondents up to date.
    if (result.keys > 0) rules->directives->order({.kind = Directive::Kind::reset, .is_broad = true}, clock_());
    result.next = page.next;
    return result;
}

std::vector<Directive> CorrespondentCommandHandler::incidents(const AskIncidents& request) {
    const auto rules = limiter_.rules();
    const Directive thaw{.counter = {"", request.key}};
    std::vector<Directive> freezes = directives_ended_by(thaw, *rules);
    if (freezes.empty())
        freezes.push_back({.counter = {"", pattern_to_end(thaw, *rules, limiter_.store(), request.scope).text()},
                           .changed = clock_()});
    for (Directive& freeze : freezes) {
        freeze.counter.key = freeze.pattern(rules->addresses).text();
        if (request.since) freeze.began = clock_() - *request.since;
        if (!freeze.began) freeze.began = rules->start_of_incident(freeze.changed);
    }
    return freezes;
}

}  // namespace mailweir
