#include "replay/run/replay.hpp"

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "replay/logs/postfix_log.hpp"
#include "replay/logs/sendmail_log.hpp"
#include "replay/run/progress.hpp"
#include "replay/run/report.hpp"
#include "replay/simulation/simulation.hpp"

namespace mailweir::replay {
namespace {

Report run(MergedLogs& logs, Simulation& simulation) {
    Progress progress(logs);
    Arrivals arrivals([&](const Message& message, TimePoint arrived) { simulation.receive(message, arrived); });
    SendmailLog sendmail(arrivals);
    while (const LogLine* line = logs.next()) {
        progress.update(line->time);
        arrivals.pass_on_old(line->time);
        if (!(line->is_of_postfix() ? read_postfix_line(*line, arrivals) : sendmail.read(*line)))
            logs.note_not_understood();
    }
    arrivals.pass_on_all();
    simulation.finish();
    return {logs.counts(), arrivals.counts(), simulation.queue_has_overflowed()};
}

// A report on no mail would read as if the limits were safe.
void require_mail(const Report& report) {
    if (report.mail.messages > 0) return;
    const LineCounts& lines = report.lines;
    throw Failure(EX_DATAERR,
                  fmt::format("the logs show no mail that Postfix or Sendmail accepted, in {} ({} of other programs, "
                              "{} not understood); all of the MTA's lines are needed",
                              counted(lines.all, "line"), lines.unrelated, lines.not_understood.count));
}

}  // namespace
}  // namespace mailweir::replay

void mailweir::replay_logs(const Path& config_file, const ReplayOptions& options, bool json) {
    using namespace replay;
    const Config config = read_config(config_file);
    MergedLogs logs(options.logs);
    Simulation simulation(config);
    Report report = run(logs, simulation);
    require_mail(report);
    for (const Rule& rule : config.rules.list)
        report.rules.push_back({&rule, why_not_judged(rule), &simulation.tally_of(rule)});
    (json ? print_json_report : print_text_report)(report, options.top);
}
