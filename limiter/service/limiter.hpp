// The Limiter holds the rules that are in force and their counter store, and answers the sidecar's requests (see
// requests.hpp). Every method may be called from any thread.
#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "common/control/server.hpp"
#include "limiter/rules/rule.hpp"
#include "limiter/service/foreign_use.hpp"
#include "limiter/service/key_users.hpp"
#include "limiter/service/requests.hpp"
#include "limiter/store/counter_store.hpp"

namespace mailweir {

class Limiter {
public:
    Limiter(Rules rules, CounterStore& store);

    // Returns a snapshot that a reload does not change, so a message keeps the rules that it began with.
    [[nodiscard]] std::shared_ptr<const Rules> rules() const;
    [[nodiscard]] CounterStore& store() const { return store_; }

    // Keeps the directives. Returns a warning for each rule whose existing counters no longer mean the same.
    std::vector<std::string> replace_rules(Rules rules, RuleChange change = RuleChange::config);
    // Has the sidecar ask about all held mail again, as after a restart.
    void begin_new_run();

    // It is called for each release that the sidecar tells of, once its recipients are known correspondents.
    using OnDelivered = std::function<void(const SentMail&)>;
    [[nodiscard]] ControlHandlers handlers(OnDelivered on_delivered = {});

    KeyUsers& key_users() { return key_users_; }
    ForeignUse& foreign_use() { return foreign_use_; }

private:
    std::vector<ReleaseVerdict> decide_releases(const AskReleases& request);
    void withdraw(const std::string& token);

    CounterStore& store_;
    KeyUsers key_users_;
    ForeignUse foreign_use_;
    mutable std::mutex mutex_;
    std::shared_ptr<const Rules> rules_;
    LimiterEditions editions_;
    // Only the thread that serves the control socket uses these.
    std::string last_token_;
    std::vector<Charge> last_charges_;
    std::deque<std::string> withdrawn_tokens_;
};

}  // namespace mailweir
