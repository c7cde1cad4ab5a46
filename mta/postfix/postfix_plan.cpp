#include "mta/postfix/postfix_plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"
#include "mta/postfix/twin.hpp"
#include "spool/way_in.hpp"

namespace mailweir {
namespace {

using Role = PostfixSite::Role;
using Parameters = std::map<std::string, std::string>;

constexpr std::array<std::pair<std::string_view, std::string_view>, 14> listener_settings{{
    {"syslog_name", "postfix/mailweir"},
    {"smtpd_milters", ""},
    {"smtpd_authorized_xclient_hosts", "static:all"},
    {"receive_override_options", "no_header_body_checks"},
    {"smtpd_client_restrictions", ""},
    {"smtpd_helo_restrictions", ""},
    {"smtpd_sender_restrictions", ""},
    {"smtpd_recipient_restrictions", ""},
    {"smtpd_data_restrictions", ""},
    {"smtpd_end_of_data_restrictions", ""},
    {"smtpd_relay_restrictions", "check_client_access,static:OK,reject"},
    {"smtpd_sasl_auth_enable", "no"},
    {"smtpd_tls_security_level", "none"},
    {"smtpd_client_event_limit_exceptions", "static:all"},
}};

// If main.cf sets one of these, it would break the listener.
constexpr std::array<std::string_view, 3> not_inherited{"smtpd_milter_maps", "smtpd_upstream_proxy_protocol",
                                                        "smtpd_discard_ehlo_keywords"};

// Adds the command, unless it has only its option.
void add_edit(PostfixPlan& plan, Command edit) {
    if (edit.size() > 1) plan.edits.push_back(std::move(edit));
}

// The list with our item at its end; or nothing if it ends so already.
std::optional<std::string> with_ours_last(const PostfixValue& list, const OurMilter& ours, const std::string& item,
                                          std::string_view separator) {
    if (ours.in(list.expanded).size() == 1 && items_of(list.expanded).back() == item) return std::nullopt;
    const std::string others = ours.removed_from(list);
    return others.empty() ? item : fmt::format("{}{}{}", others, separator, item);
}

// The list as it will expand once the lists of main.cf that it names are edited.
PostfixValue as_edited(PostfixValue list, const std::map<std::string, std::string>& edited) {
    std::vector<std::string> items;
    bool refers = false;
    for (const std::string_view item : items_of(list.written)) {
        const auto start = item.find_first_not_of("${(");
        const auto named = item.starts_with('$') && start != std::string_view::npos
                               ? edited.find(std::string(item.substr(start, item.find_first_of("})") - start)))
                               : edited.end();
        refers = refers || named != edited.end();
        items.emplace_back(named == edited.end() ? item : named->second);
    }
    if (refers) list.expanded = fmt::to_string(fmt::join(items, ","));
    return list;
}

// A list that names the other comes after it.
std::array<std::string, 2> main_lists(const Postfix& postfix) {
    if (postfix.main("smtpd_milters").written.find("non_smtpd_milters") != std::string::npos)
        return {"non_smtpd_milters", "smtpd_milters"};
    return {"smtpd_milters", "non_smtpd_milters"};
}

// Gives a list's new text, if it changes. The service is null for main.cf.
using ListEdit = std::function<std::optional<std::string>(const PostfixValue&, const PostfixService*)>;

void edit_lists(PostfixPlan& plan, const Postfix& postfix, const ListEdit& edit) {
    std::map<std::string, std::string> edited;
    Command set{"-e"};
    Command unset{"-X"};
    for (const std::string& name : main_lists(postfix)) {
        const PostfixValue list = as_edited(postfix.main(name), edited);
        const auto text = edit(list, nullptr);
        edited[name] = text.value_or(list.expanded);
        if (text && text->empty()) unset.push_back(name);
        if (text && !text->empty()) set.push_back(fmt::format("{} = {}", name, *text));
    }
    Command overrides{"-P"};
    for (const PostfixService& service : postfix.services())
        if (const auto own = service.overrides.find(service.milter_setting()); own != service.overrides.end())
            if (const auto text = edit(as_edited(own->second, edited), &service))
                overrides.push_back(fmt::format("{}/{}={}", service.id(), own->first, without_blanks(*text)));
    for (const Command& command : {set, unset, overrides}) add_edit(plan, command);
}

void add_listener(PostfixPlan& plan, const PostfixSite& site, const Endpoint& address) {
    const Postfix& postfix = site.postfix();
    const std::string name = address.path.filename();
    const PostfixService* existing = postfix.listener_at(address);
    if (existing == nullptr) plan.edits.push_back({"-M", fmt::format("{0}/unix={0} unix n - n - - smtpd", name)});

    // What a postmaster has changed in a listener stays, so long as it runs no milters.
    Command settings{"-P"};
    const auto set = [&](std::string_view setting, std::string_view value) {
        settings.push_back(fmt::format("{}/unix/{}={}", name, setting, value));
    };
    if (existing == nullptr || existing->overrides.empty()) {
        for (const auto& [setting, value] : listener_settings) set(setting, value);
        if (site.can_turn_on_ipv6()) set("inet_protocols", "all");
    } else if (!existing->overrides.contains("smtpd_milters") || !postfix.setting(*existing, "smtpd_milters").empty()) {
        set("smtpd_milters", "");
    }
    for (const std::string_view setting : not_inherited)
        if (!postfix.main(setting).expanded.empty() && (existing == nullptr || !existing->overrides.contains(setting)))
            set(setting, "");
    add_edit(plan, settings);
}

// A twin that differs is written anew, so that nothing is left of an earlier one.
void write_twins(PostfixPlan& plan, const Postfix& postfix, const std::vector<TwinService>& twins) {
    for (const TwinService& twin : twins) {
        const PostfixService* actual = postfix.unix_service(twin.name);
        if (actual != nullptr && twin.difference_from(*actual).empty()) continue;
        std::string entry = fmt::format("{}={} unix n - {} - {} {}", twin.id(), twin.name, twin.chrooted ? 'y' : 'n',
                                        twin.daemon == "cleanup" ? '0' : '-', twin.daemon);
        Command settings{"-P"};
        for (const auto& [name, value] : twin.settings) {
            if (value.find_first_of(" \t") == std::string::npos)
                settings.push_back(fmt::format("{}/{}={}", twin.id(), name, value));
            else  // postconf -P takes no blanks
                entry += fmt::format(" -o {{{}={}}}", name, value);
        }
        plan.edits.insert(plan.edits.end(), {{"-M", entry}, settings});
    }
}

// Those that the text refers to. Postfix would warn of any other.
Parameters named_in(const std::string& text, Parameters parameters) {
    std::erase_if(parameters, [&](const auto& parameter) { return !refers_to(text, parameter.first); });
    return parameters;
}

void set_parameters(PostfixPlan& plan, const Postfix& postfix, const Parameters& wanted) {
    Command set{"-e"};
    for (const auto& [name, value] : wanted)
        if (!postfix.is_in_main(name) || postfix.main(name).written != value) set.push_back(name + " = " + value);
    add_edit(plan, set);
}

void remove_parameters_but(PostfixPlan& plan, const PostfixSite& site, const Parameters& wanted) {
    Parameters all = twin_parameters(site);
    all.emplace(macro_parameter, "");
    all.emplace(other_milters_parameter, "");
    Command unset{"-X"};
    for (const auto& [name, value] : all)
        if (!wanted.contains(name) && site.postfix().is_in_main(name)) unset.push_back(name);
    add_edit(plan, unset);
}

// Puts our macro at the end of milter_macro_defaults, in main.cf and wherever a service has its own; or takes it out.
void edit_macro_lists(PostfixPlan& plan, const Postfix& postfix, bool is_wanted) {
    const std::string setting = "milter_macro_defaults";
    const std::string ours = fmt::format("${}", macro_parameter);
    const auto edited = [&](std::string list, std::string_view separator) {
        const auto at = list.find(ours);
        if (at == std::string::npos) return is_wanted ? list + std::string(list.empty() ? "" : separator) + ours : list;
        if (is_wanted) return list;
        const std::string before = list.substr(0, at);
        list = before.substr(0, before.find_last_not_of(item_separators) + 1) + list.substr(at + ours.size());
        return list.erase(0, list.find_first_not_of(item_separators));
    };
    if (const std::string list = edited(postfix.main(setting).written, ", "); list != postfix.main(setting).written)
        plan.edits.push_back(list.empty() ? Command{"-X", setting} : Command{"-e", setting + " = " + list});
    Command overrides{"-P"};
    for (const PostfixService& service : postfix.services())
        if (const auto own = service.overrides.find(setting); own != service.overrides.end())
            if (const std::string list = edited(own->second.written, ","); list != own->second.written)
                overrides.push_back(fmt::format("{}/{}={}", service.id(), setting, without_blanks(list)));
    add_edit(plan, overrides);
}

bool names_other_milters(const PostfixService& service) {
    const auto own = service.overrides.find("smtpd_milters");
    return own != service.overrides.end() && own->second.written == fmt::format("${}", other_milters_parameter);
}

// Whether a filter's way back gets, or has, a list that is main.cf's without mailweir.
bool needs_other_milters(const PostfixSite& site, const PostfixService& service) {
    return names_other_milters(service) || (site.role_of(service) == Role::way_back && site.runs_milters(service) &&
                                            !service.overrides.contains("smtpd_milters"));
}

std::string our_item(const PostfixSite& site, const std::optional<std::string>& on_failure) {
    const Postfix& postfix = site.postfix();
    const auto earlier = site.ours().in(postfix.main("smtpd_milters").expanded);
    const bool accepted = !earlier.empty() && earlier.back().find("=accept") != std::string_view::npos;
    // With an older protocol, a milter is not told how much space follows a header's colon.
    const auto is_old = [&](const PostfixService& service) {
        return !service.milter_setting().empty() && postfix.setting(service, "milter_protocol") != "6";
    };
    // These are for this milter alone, so that the site's own settings stay what they are for the others.
    return fmt::format("{{{},default_action={}{}}}", site.ours().address(),
                       on_failure.value_or(accepted ? "accept" : "tempfail"),
                       std::ranges::any_of(postfix.services(), is_old) ? ",protocol=6" : "");
}

void add_milter(PostfixPlan& plan, const PostfixSite& site, const std::string& item) {
    const OurMilter& ours = site.ours();
    Command ways_back{"-P"};
    for (const PostfixService* service : site.with_role(Role::way_back)) {
        plan.notes.push_back(service->id() + " does not ask mailweir: it takes mail back from a content filter.");
        if (needs_other_milters(site, *service) && !names_other_milters(*service))
            ways_back.push_back(fmt::format("{}/smtpd_milters=${}", service->id(), other_milters_parameter));
    }
    add_edit(plan, ways_back);

    const auto edit = [&](const PostfixValue& list, const PostfixService* service) -> std::optional<std::string> {
        if (service == nullptr) return with_ours_last(list, ours, item, ", ");
        const Role role = site.role_of(*service);
        if (role == Role::way_in || role == Role::other) return with_ours_last(list, ours, item, ",");
        if (role != Role::way_back || ours.in(list.expanded).empty() || !site.runs_milters(*service))
            return std::nullopt;
        return ours.removed_from(list);
    };
    edit_lists(plan, site.postfix(), edit);
}

std::vector<TwinService> wanted_twins(PostfixPlan& plan, const PostfixSite& site) {
    std::vector<TwinService> twins;
    if (site.listener_address() == nullptr)
        plan.notes.push_back(
            fmt::format("No listener is added for released mail: no [[relay]] has the address unix:{}.",
                        (site.postfix().queue_directory() / "public/mailweir").native()));
    else if (!site.can_have_twins())
        plan.notes.emplace_back(
            "No twins are added, so released mail skips each service's own filters and tables: "
            "they need Postfix 3.7 or later.");
    else
        for (const PostfixService* way_in : site.with_role(Role::way_in))
            if (site.runs_milters(*way_in)) std::ranges::move(twins_of(site, *way_in), std::back_inserter(twins));
    return twins;
}

}  // namespace

std::string other_milters(const PostfixSite& site) {
    const std::string& all = site.postfix().main("smtpd_milters").expanded;
    return site.ours().removed_from({all, all});
}

PostfixPlan plan_to_add(const PostfixSite& site, const std::optional<std::string>& on_failure, bool keep_listeners) {
    const Postfix& postfix = site.postfix();
    PostfixPlan plan;
    const std::vector<TwinService> twins = wanted_twins(plan, site);
    std::string options;
    for (const TwinService& twin : twins)
        for (const auto& [name, value] : twin.settings) options += value + ' ';

    Command unwanted{"-MX"};
    for (const PostfixService* twin : site.with_role(Role::twin)) {
        if (std::ranges::count(twins, twin->name, &TwinService::name) > 0) continue;
        // A twin for later parts is only ever a refinement of the first.
        const bool stays = keep_listeners && twin->name.find(later_parts_suffix) == std::string::npos;
        if (stays) options += twin->line + ' ';
        if (stays) plan.notes.push_back(twin->id() + " has lost its service, but stays while mail is held.");
        if (!stays) unwanted.push_back(twin->id());
    }

    Parameters parameters = named_in(options, twin_parameters(site));
    if (!twins.empty()) parameters.emplace(macro_parameter, macro_value(postfix));
    if (std::ranges::any_of(postfix.services(),
                            [&](const auto& service) { return needs_other_milters(site, service); }))
        parameters.emplace(other_milters_parameter, other_milters(site));

    set_parameters(plan, postfix, parameters);
    if (const Endpoint* address = site.listener_address()) add_listener(plan, site, *address);
    write_twins(plan, postfix, twins);
    edit_macro_lists(plan, postfix, !twins.empty());
    add_milter(plan, site, our_item(site, on_failure));
    add_edit(plan, unwanted);
    remove_parameters_but(plan, site, parameters);
    return plan;
}

PostfixPlan plan_to_remove(const PostfixSite& site, bool keep_listeners) {
    const Postfix& postfix = site.postfix();
    const OurMilter& ours = site.ours();
    PostfixPlan plan;
    edit_lists(plan, postfix, [&](const PostfixValue& list, const PostfixService* /*service*/) {
        return ours.in(list.expanded).empty() ? std::nullopt : std::optional(ours.removed_from(list));
    });
    Command ways_back{"-PX"};
    for (const PostfixService& service : postfix.services())
        if (names_other_milters(service)) ways_back.push_back(service.id() + "/smtpd_milters");
    add_edit(plan, ways_back);
    edit_macro_lists(plan, postfix, false);

    std::vector<const PostfixService*> listeners = site.with_role(Role::twin);
    if (const Endpoint* address = site.listener_address();
        address != nullptr && postfix.listener_at(*address) != nullptr)
        listeners.push_back(postfix.listener_at(*address));
    std::string options;
    Command unwanted{"-MX"};
    for (const PostfixService* listener : listeners) {
        if (keep_listeners)
            options += listener->line + ' ';
        else
            unwanted.push_back(listener->id());
    }
    if (keep_listeners && !listeners.empty())
        plan.notes.emplace_back("The listeners stay, as mail is still held. Run this again once the queue is empty.");
    add_edit(plan, unwanted);
    remove_parameters_but(plan, site, named_in(options, twin_parameters(site)));
    return plan;
}

}  // namespace mailweir
