#include "mta/postfix/restrictions.hpp"

#include <algorithm>
#include <optional>

#include "common/base/text.hpp"
#include "mta/postfix/postfix_table.hpp"

namespace mailweir {
namespace {

bool is_access_check(std::string_view name) {
    return name.starts_with("check_") && name.ends_with("_access");
}

bool takes_argument(std::string_view name) {
    return is_access_check(name) || name == "check_policy_service" || name == "sleep" ||
           name.starts_with("reject_rbl") || name.starts_with("reject_rhsbl") || name == "permit_dnswl_client" ||
           name == "permit_rhswl_client";
}

std::optional<Restriction::Kind> kind_of(std::string_view name) {
    using Kind = Restriction::Kind;
    if (name == "check_policy_service" || name == "check_ccert_access") return Kind::opaque_table;
    if (is_access_check(name) && name != "check_etrn_access") return Kind::table;
    if (name == "permit" || name == "permit_mynetworks" || name == "permit_sasl_authenticated" ||
        name == "permit_auth_destination")
        return Kind::permit;
    if (name.starts_with("permit_")) return Kind::opaque_permit;
    return std::nullopt;
}

std::vector<Restriction> parse_restrictions(std::string_view list, const std::vector<std::string_view>& classes) {
    std::vector<Restriction> restrictions;
    const std::vector<std::string_view> items = items_of(list);
    for (std::size_t i = 0; i < items.size(); ++i) {
        const std::string name = lower_case(items[i]);
        if (name.find(':') != std::string::npos) {
            restrictions.push_back({Restriction::Kind::table, "", std::string(items[i])});
        } else if (std::ranges::count(classes, items[i]) > 0) {
            restrictions.push_back({Restriction::Kind::class_name, std::string(items[i])});
        } else {
            const std::string_view argument = takes_argument(name) && i + 1 < items.size() ? items[++i] : "";
            if (const auto kind = kind_of(name)) restrictions.push_back({*kind, name, std::string(argument)});
        }
    }
    return restrictions;
}

// A table's result is either one action with its text, such as "REJECT go away", or a list of restrictions.
bool is_list(const TableRule& rule, const std::vector<std::string_view>& classes) {
    const std::vector<std::string_view> words = items_of(rule.result);
    return !words.empty() && (std::ranges::count(classes, words.front()) > 0 ||
                              (rule.action.find('_') != std::string::npos && !rule.action.starts_with("defer_if_")));
}

}  // namespace

std::string Restriction::text() const {
    return std::string(trim(name + ' ' + argument));
}

std::vector<RestrictionList> restrictions_of(const Postfix& postfix, const PostfixService& smtpd) {
    const std::vector<std::string_view> classes = items_of(postfix.setting(smtpd, "smtpd_restriction_classes"));
    std::vector<RestrictionList> lists;
    for (const std::string stage : {"client", "helo", "sender", "relay", "recipient", "data", "end_of_data"})
        lists.push_back({"smtpd_" + stage + "_restrictions"});
    for (const std::string_view name : classes) lists.push_back({std::string(name), true});
    for (RestrictionList& list : lists)
        list.restrictions = parse_restrictions(postfix.setting(smtpd, list.setting), classes);
    // Without a table of certificates, this permits nobody.
    if (postfix.setting(smtpd, "relay_clientcerts").empty())
        for (RestrictionList& list : lists)
            std::erase_if(list.restrictions,
                          [](const Restriction& one) { return one.name == "permit_tls_clientcerts"; });
    return lists;
}

std::vector<Restriction> reached_from(const Restriction& start, const std::vector<RestrictionList>& lists) {
    std::vector<std::string_view> classes;
    for (const RestrictionList& list : lists)
        if (list.is_class) classes.emplace_back(list.setting);
    std::vector<Restriction> reached{start};
    const auto add = [&](const std::vector<Restriction>& more) {
        for (const Restriction& one : more)
            if (std::ranges::count(reached, one.text(), &Restriction::text) == 0) reached.push_back(one);
    };
    for (std::size_t i = 0; i < reached.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows meanwhile
        if (reached[i].kind == Restriction::Kind::class_name)
            add(std::ranges::find(lists, reached[i].name, &RestrictionList::setting)->restrictions);
        else if (reached[i].kind == Restriction::Kind::table)
            for (const TableRule& rule : rules_in_tables(reached[i].argument))
                if (is_list(rule, classes)) add(parse_restrictions(rule.result, classes));
    }
    return reached;
}

}  // namespace mailweir
