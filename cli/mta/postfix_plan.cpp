#include "cli/mta/postfix_plan.hpp"

#include <fmt/format.h>

#include "cli/mta/milter_list.hpp"

namespace mailweir {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 15> listener_settings{{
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
    {"inet_protocols", "all"},
}};

// If main.cf sets one of these, it would break the listener.
constexpr std::array<std::string_view, 3> not_inherited{"smtpd_milter_maps", "smtpd_upstream_proxy_protocol",
                                                        "smtpd_discard_ehlo_keywords"};

// The first relay that is a socket in Postfix's public folder.
const Endpoint* listener_address(const Postfix& postfix, const Config& config) {
    for (const Relay& relay : config.queue.relays)
        if (relay.address.path.parent_path() == postfix.queue_directory() / "public") return &relay.address;
    return nullptr;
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
    for (const Command& command : {set, unset, overrides})
        if (command.size() > 1) plan.edits.push_back(command);
}

void add_listener(PostfixPlan& plan, const Postfix& postfix, const Endpoint& address) {
    const std::string name = address.path.filename();
    const PostfixService* existing = postfix.listener_at(address);
    if (existing == nullptr) plan.edits.push_back({"-M", fmt::format("{0}/unix={0} unix n - n - - smtpd", name)});

    // What a postmaster has changed in a listener stays, so long as it runs no milters.
    Command settings{"-P"};
    const auto set = [&](std::string_view setting, std::string_view value) {
        settings.push_back(fmt::format("{}/unix/{}={}", name, setting, value));
    };
    if (existing == nullptr || existing->overrides.empty())
        for (const auto& [setting, value] : listener_settings) set(setting, value);
    else if (!existing->overrides.contains("smtpd_milters") || !postfix.setting(*existing, "smtpd_milters").empty())
        set("smtpd_milters", "");
    for (const std::string_view setting : not_inherited)
        if (!postfix.main(setting).expanded.empty() && (existing == nullptr || !existing->overrides.contains(setting)))
            set(setting, "");
    if (settings.size() > 1) plan.edits.push_back(settings);
}

}  // namespace

PostfixPlan plan_to_add(const Postfix& postfix, const Config& config, const std::optional<std::string>& on_failure) {
    PostfixPlan plan;
    if (const Endpoint* address = listener_address(postfix, config))
        add_listener(plan, postfix, *address);
    else
        plan.notes.push_back(
            fmt::format("No listener is added for released mail: no [[relay]] has the address unix:{}.",
                        (postfix.queue_directory() / "public/mailweir").native()));

    const OurMilter ours(config.listener.socket, postfix.queue_directory());
    const auto earlier = ours.in(postfix.main("smtpd_milters").expanded);
    const bool accepted = !earlier.empty() && earlier.back().find("=accept") != std::string_view::npos;
    // For this milter alone, so that milter_default_action stays what it is for the others.
    const std::string item =
        fmt::format("{{{},default_action={}}}", ours.address(), on_failure.value_or(accepted ? "accept" : "tempfail"));

    edit_lists(plan, postfix, [&](const PostfixValue& list, const PostfixService* service) {
        const auto is_relay = [&](const Relay& relay) { return postfix.listener_at(relay.address) == service; };
        if (service == nullptr) return with_ours_last(list, ours, item, ", ");
        if (std::ranges::any_of(config.queue.relays, is_relay)) return std::optional<std::string>();
        if (!service->takes_filtered_mail()) return with_ours_last(list, ours, item, ",");
        plan.notes.push_back(service->id() + " stays as it is: it takes mail back from a content filter.");
        return std::optional<std::string>();
    });
    return plan;
}

PostfixPlan plan_to_remove(const Postfix& postfix, const Config& config, bool keep_listener) {
    PostfixPlan plan;
    const OurMilter ours(config.listener.socket, postfix.queue_directory());
    edit_lists(plan, postfix, [&](const PostfixValue& list, const PostfixService* /*service*/) {
        return ours.in(list.expanded).empty() ? std::nullopt : std::optional(ours.removed_from(list));
    });
    const Endpoint* address = listener_address(postfix, config);
    const PostfixService* listener = address != nullptr ? postfix.listener_at(*address) : nullptr;
    if (listener != nullptr && keep_listener)
        plan.notes.emplace_back("The listener stays, as mail is still held. Run this again once the queue is empty.");
    else if (listener != nullptr)
        plan.edits.push_back({"-MX", listener->id()});
    return plan;
}

}  // namespace mailweir
