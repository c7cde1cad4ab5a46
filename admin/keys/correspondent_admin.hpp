// The commands on known correspondents, which need the milter.
#pragma once

#include "admin/admin.hpp"
#include "limiter/service/key_requests.hpp"
#include "replay/run/replay.hpp"

namespace mailweir {

struct ForgetRequest {
    std::string key;
    std::optional<Duration> since;  // Only those that became known within this time.
};

struct LearnResult {
    std::uint64_t messages = 0;      // That the logs show to have left.
    std::uint64_t too_old = 0;       // Of those, the ones from before [correspondents] memory.
    std::uint64_t learnt_from = 0;   // Of the others, the ones whose owner a rule could ask about.
    std::uint64_t earning_keys = 0;  // That were busy enough to earn more than a rule's floor.
};

class CorrespondentAdmin : Admin {
public:
    explicit CorrespondentAdmin(Admin admin) : Admin(std::move(admin)) {}

    // Learns from the mail that the logs show to have left. It reads the config for `memory`.
    WithWarnings<LearnResult> learn(const Path& config_file, const replay::Options& logs,
                                    const std::function<void(const replay::Progress&)>& on_progress) const;
    WithWarnings<Forgotten> forget(const ForgetRequest& request) const;
};

Parameters<ForgetRequest> forget_parameters();

void describe(const Forgotten& forgotten, JsonFields& fields);
void describe(const LearnResult& result, JsonFields& fields);

}  // namespace mailweir
