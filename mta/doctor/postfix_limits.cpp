#include <fmt/format.h>

#include "common/base/text.hpp"
#include "mta/base/milter_probe.hpp"
#include "mta/doctor/postfix_doctor.hpp"
#include "mta/postfix/restrictions.hpp"

namespace mailweir {
namespace {

// The name, or its beginning, that a pattern such as /^X-Spam: yes/ is for, in lower case.
std::string header_name_in(std::string_view pattern) {
    pattern.remove_prefix(std::min(pattern.find_first_not_of("/^"), pattern.size()));
    const auto end = std::ranges::find_if(pattern, [](char c) { return !is_word({&c, 1}, "-"); });
    return lower_case({pattern.begin(), end});
}

// Only a pattern that begins with the name of some other header is known not to.
bool may_match_a_milters_header(std::string_view pattern) {
    const std::string name = header_name_in(pattern);
    return !pattern.starts_with("/^") || name.size() < 2 || lower_case(pattern).find("spam") != std::string::npos ||
           name.starts_with("x-") || name.starts_with("arc-") || name.starts_with("dkim-") ||
           name.starts_with("authentication-") || name.starts_with("received-spf");
}

bool may_split_a_message(const Rule& rule) {
    return !rule.refuses() && !rule.dry_run &&
           (rule.depends_on_recipient() || rule.limits[Metric::recipients] != unlimited ||
            rule.overrides.any_limits(Metric::recipients));
}

// The checks for one way in that asks mailweir.
class LimitsDoctor {
public:
    using Kind = Restriction::Kind;

    LimitsDoctor(const PostfixSite& site, const PostfixService& way_in, Findings& findings)
        : site_(site),
          postfix_(site.postfix()),
          way_in_(way_in),
          cleanup_(site.cleanup_of(way_in)),
          findings_(findings) {
        if (!postfix_.has_receive_option(way_in, "no_header_body_checks"))
            header_rules_ = rules_in_tables(postfix_.setting(cleanup_, "header_checks"));
        if (way_in.daemon == "smtpd") lists_ = restrictions_of(postfix_, way_in);
        std::ranges::copy_if(items_of(site.milters_of(way_in)), std::back_inserter(other_milters_),
                             [&](std::string_view item) { return !site.ours().is(item); });
    }

    void check_milter_header_checks() {
        for (const std::string_view table : items_of(postfix_.setting(cleanup_, "milter_header_checks"))) {
            const auto rules = rules_in_table(table);
            if (!rules)
                findings_.warning(fmt::format("{} in milter_header_checks ({}) cannot be read from here. If it says "
                                              "DISCARD, held mail escapes that",
                                              table, postfix_.place_of(cleanup_, "milter_header_checks")),
                                  "have it say FILTER discard: instead");
            for (const TableRule& rule : rules.value_or(std::vector<TableRule>())) check_milter_header_rule(rule);
        }
    }

    // A twin cannot tell which headers were there when header_checks first ran.
    void check_header_checks() {
        for (const TableRule& rule : header_rules_) {
            if (!rule.routes()) continue;
            if (way_in_.daemon == "pickup" && rule.pattern.find("userid") != std::string::npos)
                findings_.problem(
                    fmt::format("{} routes mail by the uid in its Received header, which Postfix does not "
                                "show to a milter, so held mail escapes that",
                                rule.place),
                    "match the sender or X-PHP-Originating-Script instead, or give your quarantine rules "
                    "exempt = { local = true }");
            if (!other_milters_.empty() && may_match_a_milters_header(rule.pattern))
                findings_.warning(
                    fmt::format("{} acts on held mail also where a milter has added that header; on other "
                                "mail it does not",
                                rule.place),
                    "if one of your milters adds it, move the rule to milter_header_checks");
            check_own_headers(rule);
        }
    }

    void check_restrictions() {
        for (const RestrictionList& list : lists_) {
            const std::string place = fmt::format("{} ({})", list.setting, postfix_.place_of(way_in_, list.setting));
            for (auto at = list.restrictions.begin(); at != list.restrictions.end(); ++at) {
                const bool may_route = at->kind == Kind::opaque_table && table_routes(*at).value_or(true);
                if (may_route)
                    findings_.warning(fmt::format("{} in {} is not asked again on release. If it answers FILTER, HOLD, "
                                                  "REDIRECT or BCC, held mail escapes that",
                                                  at->text(), place),
                                      "if it does, move that decision to an access table, or have it PREPEND a header "
                                      "that header_checks acts on");
                for (const Restriction& reached : reached_from(*at, lists_))
                    if (reached.kind == Kind::opaque_permit || reached.kind == Kind::opaque_table)
                        check_skipped_tables(reached, place, {at + 1, list.restrictions.end()});
            }
        }
    }

    void check_earlier_milters() {
        for (const std::string_view item : other_milters_)
            if (const auto address =
                    milter_address(item, postfix_.queue_directory(), site_.milter_client_of(way_in_).chrooted))
                check_earlier_milter(address->text(), *address, findings_);
    }

    void check_copies_of_parts() {
        const std::vector<Rule>& rules = site_.config().rules.list;
        const auto splitting = std::ranges::find_if(rules, may_split_a_message);
        if (splitting == rules.end()) return;
        const auto warn = [&](const std::string& what, const char* mend) {
            findings_.warning(fmt::format("Where rule {} lets a message out in parts, {} gets a copy of each part",
                                          splitting->name, what),
                              mend);
        };
        for (const TableRule& rule : site_.rules_of(way_in_))
            if (rule.action == "redirect")
                warn("the REDIRECT of " + rule.place, "if that matters, exempt such mail from the rule");
        // Postfix then merges the recipients that lead to one mailbox, but only within one part.
        if (!postfix_.is_on(cleanup_, "enable_original_recipient") &&
            !postfix_.setting(cleanup_, "virtual_alias_maps").empty())
            warn(fmt::format("with enable_original_recipient = no ({}), a mailbox that they share by an alias",
                             postfix_.place_of(cleanup_, "enable_original_recipient")),
                 "if that matters, hold by login or sender");
        if (!postfix_.has_receive_option(way_in_, "no_address_mappings")) return;
        for (const char* name : {"always_bcc", "sender_bcc_maps"})
            if (!postfix_.setting(cleanup_, name).empty())
                warn(fmt::format("{} ({})", name, postfix_.place_of(cleanup_, name)),
                     "if that matters, map addresses before the content filter, and put no_address_mappings on its way "
                     "back");
    }

private:
    void check_own_headers(const TableRule& routing) {
        const std::string name = header_name_in(routing.pattern);
        for (const TableRule& other : header_rules_)
            if ((other.action == "prepend" || other.action == "replace") && !name.empty() && name != "received" &&
                lower_case(other.text).starts_with(name))
                findings_.warning(
                    fmt::format(
                        "{} acts on held mail also for the header that {} has written; on other mail it does not",
                        routing.place, other.place),
                    "make sure that its pattern does not match that header");
    }

    void check_milter_header_rule(const TableRule& rule) {
        if (rule.action == "discard")
            return findings_.problem(fmt::format("{} says DISCARD in milter_header_checks. Postfix hides that from "
                                                 "mailweir, so such mail would be held and then delivered",
                                                 rule.place),
                                     "write FILTER discard: there instead");
        const std::string name = header_name_in(rule.pattern);
        const auto removes_it = [&](const TableRule& other) {
            const std::string removed = header_name_in(other.pattern);
            return (other.action == "ignore" || other.action == "strip" || other.action == "reject") &&
                   !removed.empty() && name.starts_with(removed);
        };
        if (rule.routes() && std::ranges::none_of(header_rules_, removes_it))
            findings_.warning(fmt::format("{} acts on held mail also where its sender wrote that header; on other mail "
                                          "only where a milter added it",
                                          rule.place),
                              "have header_checks IGNORE that header");
    }

    // Nothing if that cannot be told.
    static std::optional<bool> table_routes(const Restriction& restriction) {
        const auto rules = rules_in_table(restriction.argument);
        if (!rules) return std::nullopt;
        return std::ranges::any_of(*rules, &TableRule::routes);
    }

    // Whether a table that the restriction leads to routes mail. Nothing if that cannot be told.
    [[nodiscard]] std::optional<bool> leads_to_routing(const Restriction& restriction) const {
        std::optional<bool> answer = false;
        for (const Restriction& reached : reached_from(restriction, lists_)) {
            if (reached.kind != Kind::table) continue;
            const std::optional<bool> routes = table_routes(reached);
            if (routes == true) return true;
            if (!routes) answer.reset();
        }
        return answer;
    }

    void check_skipped_tables(const Restriction& permit, const std::string& place, std::span<const Restriction> rest) {
        for (const Restriction& later : rest) {
            const std::optional<bool> routes = leads_to_routing(later);
            if (routes == false) continue;
            std::string detail = fmt::format(
                "{} in {} cannot be judged again on release, so held mail that it let skip {} "
                "would get that one's routing",
                permit.text(), place, later.text());
            std::string mend = fmt::format("put {} after {}", permit.text(), later.text());
            // Most policy servers never answer OK.
            routes&& permit.name != "check_policy_service" ? findings_.problem(detail, mend)
                                                           : findings_.warning(detail, mend);
        }
    }

    const PostfixSite& site_;
    const Postfix& postfix_;
    const PostfixService& way_in_;
    const PostfixService& cleanup_;
    Findings& findings_;
    std::vector<TableRule> header_rules_;
    std::vector<RestrictionList> lists_;
    std::vector<std::string_view> other_milters_;
};

}  // namespace

void examine_limits_of_a_hold(const PostfixSite& site, Findings& findings) {
    std::vector<LimitsDoctor> doctors;
    for (const PostfixService* way_in : site.with_role(PostfixSite::Role::way_in))
        if (site.asks_mailweir(*way_in)) doctors.emplace_back(site, *way_in, findings);
    if (doctors.empty()) return;

    findings.check("tables", "Each table that routes mail, as by FILTER or REDIRECT, can be asked again at a release");
    for (LimitsDoctor& doctor : doctors) {
        doctor.check_milter_header_checks();
        doctor.check_header_checks();
        doctor.check_restrictions();
        doctor.check_copies_of_parts();
    }
    findings.check("envelope",
                   "No earlier milter changes senders or recipients. Postfix hides only the sendmail command's "
                   "options -N, -R, -V and -XV from mailweir");
    for (LimitsDoctor& doctor : doctors) doctor.check_earlier_milters();
}

}  // namespace mailweir
