#include "admin/json/status_json.hpp"
#include "cli/status.hpp"
#include "cli/text/status_text.hpp"
#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "config/config.hpp"

namespace mailweir {
namespace {

// A monitoring plugin's one line and exit code.
int show_as_plugin(const Path& config_file) {
    constexpr std::array words{"OK", "WARNING", "CRITICAL"};  // by Health, and by exit code
    constexpr int unknown = 3;
    try {
        const StatusReport survey = fresh_survey(read_state_dir(config_file));
        const auto [health, problems] = Diagnosis::of(survey);
        fmt::print("MAILWEIR {}{}{}", words.at(static_cast<std::size_t>(health)), problems.empty() ? "" : ": ",
                   fmt::join(problems, ", "));
        if (const auto& sidecar = survey.sidecar.status; sidecar && sidecar->knows_totals) {
            const Backlog backlog = sum_of(sidecar->totals);
            fmt::print(" | messages={} size={}B", backlog.messages, backlog.size);
        }
        fmt::print("\n");
        return static_cast<int>(health);
    } catch (const std::exception& error) {
        fmt::print("MAILWEIR UNKNOWN: {}\n", printable(error.what()));
        return unknown;
    }
}

}  // namespace

int show_status(const Path& config_file, StatusFormat format) {
    if (format == StatusFormat::nagios) return show_as_plugin(config_file);
    const StatusReport survey = fresh_survey(read_state_dir(config_file));
    const Diagnosis diagnosis = Diagnosis::of(survey);
    if (format == StatusFormat::json)
        print_json(status_json(survey, diagnosis));
    else
        print_status(survey, diagnosis);
    if (diagnosis.health == Health::ok) return EX_OK;
    return diagnosis.health == Health::down ? EX_UNAVAILABLE : EX_TEMPFAIL;
}

}  // namespace mailweir
