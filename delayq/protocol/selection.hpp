// A Selection is an operator's choice of held mail. Each selector is a member of it and a row of selectors(), from
// which the command line, the API and the audit take it. delayq/service/selector.cpp applies it.
#pragma once

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/describe/enum_from_string.hpp>
#include <boost/describe/enum_to_string.hpp>
#include <boost/mp11/list.hpp>
#include <boost/pfr/tuple_size.hpp>

#include "common/base/argument.hpp"
#include "common/base/text.hpp"
#include "delayq/model/totals.hpp"
#include "limiter/model/scope.hpp"

namespace mailweir {

// Selects the mail that matches every member that is set. With none set, it selects all mail.
struct Selection {
    std::vector<std::string> ids;
    bool skips_gone = false;  // an ID that no held message has is no error
    std::optional<std::string> key;
    std::optional<std::string> sender;
    std::optional<std::string> recipient;
    std::optional<std::string> rule;
    std::optional<Duration> older_than;
    std::optional<MailState> state;
    bool stranded = false;
    std::optional<std::string> subject;
    std::optional<std::string> queue_id;  // the MTA's
    std::optional<std::string> user;
    std::optional<std::string> client;
    std::optional<Duration> newer_than;
    std::vector<std::string> groups;  // any of these, as group_name() has them
    std::optional<bool> known;        // only the milter can tell, so the sidecar refuses it
    std::optional<TimePoint> as_of;   // what ages are measured from, if not now
    Scope scope;
    std::optional<std::string> words;     // text in the subject
    bool deleted = false;                 // It is of deleted mail, in place of held mail.
    std::optional<std::string> audit_id;  // of the command that has deleted it
    std::optional<std::string> node;      // a command applies this by whom it asks, so the sidecar refuses it
};
BOOST_DESCRIBE_STRUCT(Selection, (),
                      (ids, skips_gone, key, sender, recipient, rule, older_than, state, stranded, subject, queue_id,
                       user, client, newer_than, groups, known, as_of, scope, words, deleted, audit_id, node))
static_assert(
    boost::pfr::tuple_size_v<Selection> ==
        boost::mp11::mp_size<boost::describe::describe_members<Selection, boost::describe::mod_public>>::value,
    "a selector that is not described never reaches the sidecar, which would then select more mail");

inline void read_argument(const ArgumentValues& values, MailState& member) {
    if (!boost::describe::enum_from_string(lower_case(values.front()).c_str(), member))
        throw BadValue(in_quotes(values.front()) + " is not paced, delayed, retrying, manual, frozen or failed");
}

struct SelectorParameter : Parameter<Selection> {
    template <class Member>
    SelectorParameter(Argument its_argument, Member Selection::* member, Setter setter = {})
        : Parameter(std::move(its_argument), member),
          values_in([member](const Selection& selection) { return written(selection.*member); }) {
        if (setter) set = std::move(setter);
    }

    // Returns the selector's values as they are typed, or none if the selection does not use it.
    std::function<ArgumentValues(const Selection&)> values_in;

private:
    static ArgumentValues written(const ArgumentValues& values) { return values; }
    static ArgumentValues written(bool is_set) { return is_set ? ArgumentValues{"true"} : ArgumentValues(); }
    static ArgumentValues written(const std::optional<bool>& flag) {
        return flag ? ArgumentValues{*flag ? "true" : "false"} : ArgumentValues();
    }
    static ArgumentValues written(const std::optional<std::string>& text) {
        return text ? ArgumentValues{*text} : ArgumentValues();
    }
    static ArgumentValues written(const std::optional<Duration>& duration) {
        return duration ? ArgumentValues{format_duration(*duration)} : ArgumentValues();
    }
    static ArgumentValues written(const std::optional<MailState>& state) {
        return state ? ArgumentValues{boost::describe::enum_to_string(*state, "")} : ArgumentValues();
    }
};

inline std::string normal_message_id(const std::string& typed) {
    return boost::to_upper_copy(typed, std::locale::classic());
}

inline std::vector<SelectorParameter> selectors() {
    using enum Argument::Form;
    const auto set_stranded = [](Selection& selection, const ArgumentValues& values) {
        if (values.front() != "true") throw BadValue("stranded can only be true");
        selection.stranded = true;
    };
    const auto set_groups = [](Selection& selection, const ArgumentValues& values) {
        for (const std::string& group : values) selection.groups.push_back(lower_case(group));
    };
    const auto set_ids = [](Selection& selection, const ArgumentValues& values) {
        for (const std::string& id : values) selection.ids.push_back(normal_message_id(id));
    };
    return {
        {{"key", "KEY", "Mail held for this key, such as user:alice@example.org"}, &Selection::key},
        {{"rule", "NAME", "Mail held by this rule"}, &Selection::rule},
        {{"sender", "ADDRESS", "Mail from this address, @domain or glob; <> for bounces"}, &Selection::sender},
        {{"recipient", "ADDRESS", "The copies for this address, @domain or glob"}, &Selection::recipient},
        {{"user", "LOGIN", "Mail of this login, @domain or glob"}, &Selection::user},
        {{"client", "IP", "Mail from this address or network"}, &Selection::client},
        {{"subject", "GLOB", "Mail whose whole subject matches, in any letter case, such as '*invoice*'"},
         &Selection::subject},
        {{"words", "TEXT", "Mail that has this text in its subject, in any letter case; no character is special"},
         &Selection::words},
        {{"queue_id", "ID", "Mail that has this ID in the MTA's log"}, &Selection::queue_id},
        {{.name = "state",
          .placeholder = "STATE",
          .help = "Mail in this state, such as manual",
          .choices = {"paced", "delayed", "retrying", "manual", "frozen", "failed"}},
         &Selection::state},
        {{"stranded", "", "Mail that is manual because it has lost its limit or relay", flag},
         &Selection::stranded,
         set_stranded},
        {{"known", "", "The copies for known correspondents; in the API, false means those for strangers", flag},
         &Selection::known},
        {{"older_than", "DURATION", "Mail that arrived longer ago than this, such as 2h"}, &Selection::older_than},
        {{"newer_than", "DURATION", "Mail that arrived within this time"}, &Selection::newer_than},
        {{"node", "NAME", "Mail that this node holds, or can reach in a shared queue"}, &Selection::node},
        {{"deleted", "", "Deleted mail that can still be restored, in place of held mail", flag}, &Selection::deleted},
        {{"audit_id", "ID", "Deleted mail that this entry of the audit has deleted"}, &Selection::audit_id},
        {{.name = "group",
          .placeholder = "GROUP",
          .help = "Mail of a group, by the name that grouping gives it; may be repeated",
          .may_repeat = true},
         &Selection::groups,
         set_groups},
        {{.name = "id", .help = "Messages, as a listing names them", .spelling = "ID", .may_repeat = true},
         &Selection::ids,
         set_ids},
    };
}

}  // namespace mailweir
