// The commands on the config and the processes.
#pragma once

#include "admin/admin.hpp"
#include "admin/site/rule_description.hpp"
#include "monitor/diagnosis.hpp"

namespace mailweir {

struct CheckResult {
    std::vector<RuleDescription> rules;
    std::vector<std::string> notes;  // sentences on the rest of the file
};

struct ReloadResult {
    std::vector<std::string> reloaded;  // The processes that were running: "delayq", "milter" or both.
    std::vector<std::string> warnings;
    std::uint64_t became_manual = 0;  // How many held messages can no longer be released under the new config.
};

struct NodeHealth {
    Node node;
    Diagnosis diagnosis;
};

struct SystemStatus {
    StatusReport report;            // Of this node, but the queue's totals are those of all nodes.
    Diagnosis diagnosis;            // Of the site. Another node's trouble makes it degraded at most.
    std::vector<NodeHealth> nodes;  // Empty without Redis.
    // An actor with a scope gets no report, but only the health and these of its own.
    bool has_scope = false;
    std::optional<std::vector<std::string>> frozen_keys;
};

class SiteAdmin : Admin {
public:
    explicit SiteAdmin(Admin admin) : Admin(std::move(admin)) {}

    // Validates a config file, and describes its rules. It needs no running process.
    static CheckResult check(const Path& config_file);
    // Validates the file, and has the processes read their config again. It returns once all held mail has been
    // checked against the new rules. If only one process is running, that is a warning and not an error.
    static ReloadResult reload(const Path& config_file, const Actor& actor);
    // Asks the processes of all nodes how they are, and waits a few seconds for idle relays to be tried. A process that
    // is down is part of the result, and not an error.
    [[nodiscard]] SystemStatus status() const;
    // The same without that wait, for a client that polls. A scope gets only the health.
    [[nodiscard]] SystemStatus quick_status() const;
    // Returns the verdicts of all milters in each minute of the last day.
    [[nodiscard]] WithWarnings<std::vector<MinuteOfMail>> activity() const;
    // Has all nodes stop waiting for one that is gone for good. Returns warnings. It is refused while the node answers.
    std::vector<std::string> forget_node(const std::string& name) const;

private:
    [[nodiscard]] SystemStatus status_of_site(bool is_fresh) const;
};

void describe(const RuleDescription& rule, JsonFields& fields);
void describe(const ReloadResult& result, JsonFields& fields);
// These are in status_answer.cpp.
void describe(const NodeHealth& health, JsonFields& fields);
void describe(const SystemStatus& status, JsonFields& fields);
void describe(const MinuteOfMail& minute, JsonFields& fields);

}  // namespace mailweir
