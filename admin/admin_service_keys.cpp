// The methods of AdminService on keys and their limits.
#include <fmt/format.h>

#include "admin/admin_service.hpp"
#include "common/base/failure.hpp"
#include "common/control/call.hpp"
#include "common/mail/address.hpp"
#include "delayq/protocol/requests.hpp"

namespace mailweir {
namespace {

ControlClient milter_client(const StateDir& state) {
    return {"milter", state.milter_control(), std::chrono::minutes(1)};
}

// Returns "" while the counter store is up.
std::string store_warning(ControlPeer& milter, std::string_view effect) {
    const std::string trouble = call(milter, AskStoreTrouble());
    return trouble.empty() ? "" : fmt::format("the store is down ({}), so {}", trouble, effect);
}

// The sidecar would notice a changed key within a second. Asking it makes it notice before the command returns.
void wait_for_sidecar(const StateDir& state) {
    try {
        ControlClient sidecar("delayq", state.delayq_control(), std::chrono::seconds(5));
        call(sidecar, AskRescan());
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): it catches up when it runs again
    }
}

void add_held_counts(const StateDir& state, std::vector<Usage>& rows) {
    AskHeldCounts request;
    for (const Usage& row : rows) request.keys.insert(row.counter.key);
    try {
        ControlClient sidecar("delayq", state.delayq_control(), std::chrono::seconds(5));
        const AskHeldCounts::Reply counts = call(sidecar, request);
        for (Usage& row : rows)
            if (const auto count = counts.find(row.counter.key); count != counts.end()) row.held = count->second;
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): the counts stay unknown, and the rest is still of use
    }
}

KeyResult<KeyChange> change_key(const StateDir& state, const Directive& directive,
                                std::optional<Duration> duration = {}) {
    ControlClient milter = milter_client(state);
    const auto reply = call(milter, GiveDirective{directive, duration});
    wait_for_sidecar(state);
    return {{reply.directive, reply.was_in_force}, store_warning(milter, "the other nodes follow when it is back")};
}

std::vector<Directive> directives_in_force(const StateDir& state, Directive::Kind kind) {
    ControlClient milter = milter_client(state);
    std::vector<Directive> directives = call(milter, AskDirectives());
    std::erase_if(directives, [&](const Directive& directive) { return directive.kind != kind; });
    return directives;
}

}  // namespace

KeyResult<std::vector<Usage>> AdminService::usage(const std::string& key) const {
    ControlClient milter = milter_client(state_);
    std::vector<Usage> rows = call(milter, AskUsage{key});
    add_held_counts(state_, rows);
    return {std::move(rows), store_warning(milter, "this is only what this node has admitted")};
}

std::vector<Usage> AdminService::top(const TopRequest& request) const {
    ControlClient milter = milter_client(state_);
    std::vector<Usage> fullest;
    AskTop next{request.rule, request.keys};
    for (bool more = true; more; more = next.cursor != 0) {
        UsagePage page = call(milter, next);
        std::ranges::move(page.fullest, std::back_inserter(fullest));
        keep_fullest(fullest, request.keys);
        next.cursor = page.next;
    }
    add_held_counts(state_, fullest);
    return fullest;
}

KeyResult<Explanation> AdminService::explain(Message message) const {
    message.sender = mailbox_of(message.sender);
    for (std::string& recipient : message.recipients) recipient = mailbox_of(recipient);
    ControlClient milter = milter_client(state_);
    Explanation explanation = call(milter, AskExplanation{std::move(message)});
    return {std::move(explanation), store_warning(milter, "this is by the on_failure policy")};
}

std::vector<Directive> AdminService::frozen_keys() const {
    return directives_in_force(state_, Directive::Kind::freeze);
}

std::vector<Directive> AdminService::overrides() const {
    return directives_in_force(state_, Directive::Kind::override);
}

KeyResult<KeyChange> AdminService::freeze(const std::string& key) const {
    return change_key(state_, {.kind = Directive::Kind::freeze, .counter = {.key = key}, .in_force = true});
}

KeyResult<KeyChange> AdminService::thaw(const std::string& key) const {
    return change_key(state_, {.kind = Directive::Kind::freeze, .counter = {.key = key}, .in_force = false});
}

KeyResult<KeyChange> AdminService::reset(const std::string& key) const {
    return change_key(state_, {.kind = Directive::Kind::reset, .counter = {.key = key}});
}

KeyResult<KeyChange> AdminService::set_override(const OverrideRequest& request) const {
    const Directive directive{.kind = Directive::Kind::override,
                              .counter = {request.rule, request.key},
                              .in_force = true,
                              .limits = request.limits};
    return change_key(state_, directive, request.duration);
}

KeyResult<KeyChange> AdminService::unset_override(const std::string& rule, const std::string& key) const {
    return change_key(state_, {.kind = Directive::Kind::override, .counter = {rule, key}, .in_force = false});
}

}  // namespace mailweir
