#include "limiter/rules/needs.hpp"

namespace mailweir {

Needs Needs::of(const Rules& rules) {
    Needs needs{.headers = !rules.directives->header_names().empty(), .content = rules.directives->has_freezes()};
    needs.headers |= !rules.identities.empty() || rules.keeps_passed;
    needs.content |= rules.reads_reports;
    for (const Priority& priority : rules.priorities) needs.headers |= priority.when.depends_on_headers();
    for (const Rule& rule : rules.list) {
        const auto limits = [&](Metric metric) {
            return rule.may_limit(metric) || rules.directives->any_limits(metric);
        };
        // A notice on local mail names the PHP script.
        needs.headers |= rule.depends_on_headers() || rule.when.local == true;
        needs.size |= limits(Metric::size) || limits(Metric::total_size);
        needs.content |= !rule.refuses() && !rule.dry_run;
        if (!rule.may_refuse_early()) continue;
        needs.answer_to_mail = true;
        needs.answer_to_rcpt |= rule.depends_on_recipient() || limits(Metric::recipients) || limits(Metric::total_size);
    }
    return needs;
}

}  // namespace mailweir
