#include "mta/postfix/postfix_site.hpp"

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "common/smtp/probe.hpp"
#include "mta/postfix/restrictions.hpp"

namespace mailweir {
namespace {

bool has_own_word(const PostfixService& service, std::string_view word) {
    return std::ranges::any_of(service.overrides, [&](const auto& setting) {
        return lower_case(setting.second.expanded).find(word) != std::string::npos;
    });
}

// No content filter logs in, insists on TLS, or hands mail back on a standard port.
bool is_for_people(const PostfixService& smtpd) {
    const std::string port = smtpd.name.substr(smtpd.name.rfind(':') + 1);
    const std::set<std::string> standard{"smtp", "25", "submission", "587", "smtps", "submissions", "465"};
    return smtpd.type == "pass" || standard.contains(port) || has_own_word(smtpd, "permit_sasl_authenticated") ||
           equal_ignoring_case(smtpd.own("smtpd_sasl_auth_enable"), "yes") ||
           equal_ignoring_case(smtpd.own("smtpd_tls_wrappermode"), "yes") ||
           equal_ignoring_case(smtpd.own("smtpd_tls_security_level"), "encrypt");
}

// Whether a filter such as "smtp:[127.0.0.1]:10026" leads straight to the service.
bool leads_to(std::string_view filter, const PostfixService& smtpd) {
    try {
        return smtpd.listens_on(Endpoint::parse(filter.substr(filter.find(':') + 1), "/"));
    } catch (const BadValue&) {
        return false;
    }
}

}  // namespace

bool is_closed_to_outsiders(const PostfixService& smtpd) {
    return smtpd.is_on_loopback() || std::ranges::any_of(smtpd.overrides, [](const auto& setting) {
               return without_blanks(setting.second.expanded).ends_with("permit_mynetworks,reject");
           });
}

PostfixSite::PostfixSite(const Path& folder, const Config& config)
    : postfix_(folder), config_(config), ours_(config.listener.socket, postfix_.queue_directory()) {
    for (const PostfixService& service : postfix_.services()) roles_[service.id()] = first_role_of(service);
    for (const PostfixService* service : with_role(Role::way_in)) {
        content_filters_.insert(postfix_.setting(*service, "content_filter"));
        for (const TableRule& rule : rules_of(*service))
            if (rule.action == "filter") content_filters_.insert(rule.text);
    }
    content_filters_.erase("");
    for (const PostfixService* service : with_role(Role::way_in))
        if (service->daemon == "smtpd" && is_way_back(*service)) roles_[service->id()] = Role::way_back;
}

PostfixSite::Role PostfixSite::first_role_of(const PostfixService& service) const {
    const auto checks = service.overrides.find("header_checks");
    if (service.own("mail_name") == twin_mail_name ||
        (checks != service.overrides.end() && checks->second.written.find("$mailweir_") != std::string::npos))
        return Role::twin;
    const auto leads_here = [&](const Relay& relay) { return postfix_.listener_at(relay.address) == &service; };
    if (std::ranges::any_of(config_.queue.relays, leads_here)) return Role::listener;
    return service.daemon == "smtpd" || service.daemon == "pickup" ? Role::way_in : Role::other;
}

// Postfix has no setting that says so. These are the marks that the filters' own instructions leave.
bool PostfixSite::is_way_back(const PostfixService& smtpd) const {
    if (is_for_people(smtpd) || !is_closed_to_outsiders(smtpd)) return false;
    const auto is_emptied = [&](const char* name) { return smtpd.overrides.contains(name) && smtpd.own(name).empty(); };
    if (content_filters_.empty()) {
        // Milters see no content in front of a before-queue filter, so it is behind one that mail must be counted.
        const auto has_proxy = [&](const PostfixService* service) {
            return !postfix_.setting(*service, "smtpd_proxy_filter").empty();
        };
        return is_emptied("content_filter") && std::ranges::none_of(with_role(Role::way_in), has_proxy);
    }
    if (is_emptied("content_filter") || has_own_word(smtpd, "no_unknown_recipient_checks") ||
        !smtpd.own("smtpd_authorized_xforward_hosts").empty() ||
        std::ranges::any_of(content_filters_, [&](const std::string& filter) { return leads_to(filter, smtpd); }))
        return true;
    return postfix_.setting(smtpd, "content_filter").empty() &&
           (has_own_word(smtpd, "no_header_body_checks") || has_own_word(smtpd, "no_milters") ||
            is_emptied("smtpd_milters"));
}

const Endpoint* PostfixSite::listener_address() const {
    for (const Relay& relay : config_.queue.relays)
        if (relay.address.path.parent_path() == postfix_.queue_directory() / "public") return &relay.address;
    return nullptr;
}

bool PostfixSite::can_have_twins() const {
    return postfix_.version() >= PostfixVersion{3, 7};
}

bool PostfixSite::can_turn_on_ipv6() const {
    return std::ranges::none_of(items_of(postfix_.main("inet_interfaces").expanded), [](std::string_view item) {
        return item != "all" && item != "loopback-only" && item.find(':') == std::string_view::npos &&
               std::ranges::any_of(item, is_letter);
    });
}

std::vector<const PostfixService*> PostfixSite::with_role(Role role) const {
    std::vector<const PostfixService*> found;
    for (const PostfixService& service : postfix_.services())
        if (role_of(service) == role) found.push_back(&service);
    return found;
}

const Relay& PostfixSite::relay_of(const PostfixService& listener) const {
    return *std::ranges::find(config_.queue.relays, &listener,
                              [&](const Relay& relay) { return postfix_.listener_at(relay.address); });
}

const PostfixService& PostfixSite::cleanup_of(const PostfixService& service) const {
    // Without one the service takes no mail, but that is no reason why mailweir could not be taken out.
    static const PostfixService missing{.name = "cleanup", .type = "unix", .daemon = "cleanup"};
    const PostfixService* cleanup = postfix_.unix_service(postfix_.setting(service, "cleanup_service_name"));
    return cleanup != nullptr ? *cleanup : missing;
}

const PostfixService& PostfixSite::milter_client_of(const PostfixService& service) const {
    return service.daemon == "smtpd" ? service : cleanup_of(service);
}

const std::string& PostfixSite::milters_of(const PostfixService& service) const {
    const PostfixService& client = milter_client_of(service);
    return postfix_.setting(client, client.milter_setting());
}

bool PostfixSite::runs_milters(const PostfixService& service) const {
    return !postfix_.has_receive_option(service, "no_milters") &&
           (service.daemon != "smtpd" || postfix_.setting(service, "smtpd_proxy_filter").empty());
}

bool PostfixSite::asks_mailweir(const PostfixService& service) const {
    return runs_milters(service) && !ours_.in(milters_of(service)).empty();
}

bool PostfixSite::hides_clients(const PostfixService& service) const {
    return service.daemon == "smtpd" && postfix_.version() >= first_to_hide_clients &&
           postfix_.is_on(service, "smtpd_hide_client_session");
}

std::string PostfixSite::trouble_with(const PostfixService& twin) const {
    return relay_trouble({.address = {.path = postfix_.queue_directory() / "public" / twin.name}});
}

std::string PostfixSite::content_checks_of(const PostfixService& way_in) const {
    std::string tables;
    if (!postfix_.has_receive_option(way_in, "no_header_body_checks"))
        for (const std::string_view name : content_checks) tables += ',' + postfix_.setting(cleanup_of(way_in), name);
    return tables;
}

std::string PostfixSite::tables_of(const PostfixService& way_in) const {
    std::string tables = postfix_.setting(cleanup_of(way_in), "milter_header_checks") + content_checks_of(way_in);
    if (way_in.daemon == "smtpd")
        for (const RestrictionList& list : restrictions_of(postfix_, way_in))
            for (const Restriction& restriction : list.restrictions)
                if (restriction.kind == Restriction::Kind::table) tables += ',' + restriction.argument;
    return tables;
}

}  // namespace mailweir
