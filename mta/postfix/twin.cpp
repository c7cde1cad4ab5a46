#include "mta/postfix/twin.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"
#include "mta/postfix/restrictions.hpp"
#include "mta/postfix/twin_tables.hpp"
#include "spool/way_in.hpp"

namespace mailweir {
namespace {

using Settings = std::map<std::string, std::string>;
using Kind = Restriction::Kind;

// Postfix does not start an smtpd whose relay restrictions lack a `reject`, or have a `permit` before it.
constexpr std::string_view permit_all = "check_client_access,static:OK";

// These are set whatever the site has, so that a later change of main.cf cannot make a twin refuse mail.
const Settings smtpd_always{
    {"syslog_name", "postfix/mailweir"},  // `mailweir replay` knows released mail by it
    {"mail_name", std::string(twin_mail_name)},
    {"message_size_limit", "0"},
    {"smtpd_authorized_verp_clients", "static:all"},
    {"smtpd_authorized_xclient_hosts", "static:all"},
    {"smtpd_client_event_limit_exceptions", "static:all"},
    {"smtpd_milters", ""},
    {"smtpd_recipient_limit", "100000"},
    {"smtpd_reject_unlisted_recipient", "no"},
    {"smtpd_reject_unlisted_sender", "no"},
    {"smtpd_tls_security_level", "none"},
};
const Settings cleanup_always{
    {"syslog_name", "postfix/mailweir"},
    {"hopcount_limit", "1000"},
    {"message_size_limit", "0"},
    {"non_smtpd_milters", ""},
};

// Few sites have these, so they are set only where Postfix knows them and the site's value is another.
const Settings smtpd_if_needed{
    {"smtpd_command_filter", ""},        {"smtpd_discard_ehlo_keyword_address_maps", ""},
    {"smtpd_discard_ehlo_keywords", ""}, {"smtpd_milter_maps", ""},
    {"smtpd_proxy_filter", ""},          {"smtpd_tls_req_ccert", "no"},
    {"smtpd_tls_wrappermode", "no"},     {"smtpd_upstream_proxy_protocol", ""},
    {"strict_rfc821_envelopes", "no"},   {"strict_smtputf8", "no"},
    {"smtpd_reject_filter_maps", ""},
};
const Settings cleanup_if_needed{
    {"message_reject_characters", ""},
    {"strict_7bit_headers", "no"},
    {"strict_8bitmime", "no"},
    {"strict_8bitmime_body", "no"},
    {"strict_mime_encoding_domain", "no"},
    // The message was held as converted, and a milter may have signed it since.
    {"force_mime_input_conversion", "no"},
    {"non_empty_end_of_header_action", "fix_quietly"},
    // A twin has no TLS, so this header is how it learns of REQUIRETLS.
    {"requiretls_esmtp_header", "yes"},
};

class TwinMaker {
public:
    TwinMaker(const PostfixSite& site, const PostfixService& way_in, MessagePart part)
        : site_(site), postfix_(site.postfix()), way_in_(way_in), cleanup_(site.cleanup_of(way_in)), part_(part) {
        name_ = twin_name(site.listener_address()->path.filename().native(),
                          is_pickup() ? std::string(pickup_service) : way_in.name);
        if (part == MessagePart::later) name_ += later_parts_suffix;
    }

    [[nodiscard]] TwinService smtpd() const {
        TwinService twin = copy_of(way_in_, smtpd_always, smtpd_if_needed);
        twin.name = name_;
        twin.daemon = "smtpd";
        Settings& settings = twin.settings;
        settings["cleanup_service_name"] = name_ + ".cleanup";
        if (site_.can_turn_on_ipv6()) settings["inet_protocols"] = "all";
        if (is_pickup()) settings["smtputf8_autodetect_classes"] = detects_utf8_of_sendmail() ? "smtpd" : "verify";
        // The twin's cleanup always has header checks of mailweir's to run.
        if (!runs_content_checks())
            settings["receive_override_options"] = maps_addresses() ? "" : "no_address_mappings";
        settings["local_header_rewrite_clients"] = header_rewrite_clients();
        const bool has_tables = add_restrictions(settings);

        settings["disable_vrfy_command"] = has_tables ? "no" : "yes";  // see SmtpClient::verify()
        if (has_tables) settings["smtpd_junk_command_limit"] = "1000000";
        // XCLIENT's login counts for permit_sasl_authenticated only while SASL is on offer.
        const bool needs_login =
            (has_tables || !maps_addresses()) && !is_pickup() && postfix_.is_on(way_in_, "smtpd_sasl_auth_enable");
        settings["smtpd_sasl_auth_enable"] = needs_login ? "yes" : "no";
        if (needs_login) {
            settings["smtpd_tls_auth_only"] = "no";
            settings["smtpd_sasl_security_options"] = "noanonymous";
        }
        return twin;
    }

    [[nodiscard]] TwinService cleanup() const {
        TwinService twin = copy_of(cleanup_, cleanup_always, cleanup_if_needed);
        twin.name = name_ + ".cleanup";
        twin.daemon = "cleanup";
        const auto checks = [&](std::string_view name) {
            return runs_content_checks() ? postfix_.setting(cleanup_, name) : "";
        };
        for (const std::string_view name : content_checks)
            twin.settings[std::string(name)] = routing_only(checks(name), part_);
        twin.settings["header_checks"] = twin_header_checks(
            checks("header_checks"), postfix_.setting(cleanup_, "milter_header_checks"), is_pickup(), part_);

        const auto turn_off = [&](std::initializer_list<const char*> names) {
            for (const char* name : names)
                if (!postfix_.setting(cleanup_, name).empty()) twin.settings[name] = "";
        };
        if (maps_addresses()) turn_off({"remote_header_rewrite_domain"});
        // The milter is shown the envelope of pickup's mail after these, and that of SMTP mail before them.
        if (is_pickup())
            turn_off({"canonical_maps", "sender_canonical_maps", "recipient_canonical_maps", "masquerade_domains"});
        if (part_ == MessagePart::later) turn_off({"always_bcc", "sender_bcc_maps"});
        return twin;
    }

    // A table that cannot be read, such as one in a database, may say BCC too.
    [[nodiscard]] bool may_make_blind_copies() const {
        for (const char* name : {"always_bcc", "sender_bcc_maps"})
            if (maps_addresses() && !postfix_.setting(cleanup_, name).empty()) return true;
        const std::string tables = site_.tables_of(way_in_);
        return std::ranges::any_of(items_of(tables), [](std::string_view table) {
            const auto rules = rules_in_table(table);
            return !rules || std::ranges::count(*rules, "bcc", &TableRule::action) > 0;
        });
    }

private:
    [[nodiscard]] bool is_pickup() const { return way_in_.daemon == "pickup"; }
    [[nodiscard]] bool maps_addresses() const { return !postfix_.has_receive_option(way_in_, "no_address_mappings"); }
    [[nodiscard]] bool runs_content_checks() const {
        return !postfix_.has_receive_option(way_in_, "no_header_body_checks");
    }

    // The sendmail command cannot ask for SMTPUTF8, so Postfix looks for it in the headers, unless it is told not to.
    [[nodiscard]] bool detects_utf8_of_sendmail() const {
        return std::ranges::any_of(items_of(postfix_.setting(way_in_, "smtputf8_autodetect_classes")),
                                   [](std::string_view name) { return name == "sendmail" || name == "all"; });
    }

    [[nodiscard]] TwinService copy_of(const PostfixService& service, const Settings& always,
                                      const Settings& if_needed) const {
        TwinService twin{.chrooted = service.chrooted, .settings = always};
        for (const auto& [name, value] : if_needed)
            if (postfix_.knows(name) && (!equal_ignoring_case(postfix_.setting(service, name), value) ||
                                         !equal_ignoring_case(postfix_.main(name).expanded, value)))
                twin.settings[name] = value;
        for (const auto& [name, value] : service.overrides)
            if (!name.starts_with("milter_") && !name.starts_with("smtpd_tls_"))
                twin.settings.emplace(name, value.written);
        return twin;
    }

    // Addresses in headers have been rewritten already, unless that is left to a content filter's way back. Then the
    // twin must tell the filter, by XFORWARD, whether the client was local.
    [[nodiscard]] std::string header_rewrite_clients() const {
        if (maps_addresses()) return "";
        if (is_pickup()) return "static:all";
        std::vector<std::string> tests;
        // permit_inet_interfaces looks at the socket, and not at XCLIENT's address.
        for (const std::string_view test : items_of(postfix_.setting(way_in_, "local_header_rewrite_clients")))
            tests.push_back(test == "permit_inet_interfaces" ? "inline:{127.0.0.1=OK,::1=OK}" : escape_dollars(test));
        return fmt::to_string(fmt::join(tests, ","));
    }

    [[nodiscard]] std::string text_of(RestrictionList list) const {
        std::erase_if(list.restrictions, [](const Restriction& restriction) {
            return restriction.kind == Kind::opaque_table || restriction.kind == Kind::opaque_permit;
        });
        // A permit matters only for what it skips; but one in a class also ends the list that names the class.
        while (!list.is_class && !list.restrictions.empty() && list.restrictions.back().kind == Kind::permit)
            list.restrictions.pop_back();
        std::vector<std::string> words;
        for (const Restriction& restriction : list.restrictions) {
            if (!restriction.name.empty())
                words.emplace_back(restriction.name == "permit" ? permit_all : restriction.name);
            if (restriction.kind == Kind::table) words.push_back(routing_only(restriction.argument, part_));
        }
        if (list.setting == "smtpd_relay_restrictions") words.insert(words.end(), {std::string(permit_all), "reject"});
        if (list.is_class && words.empty()) return "check_client_access,static:DUNNO";  // a class may not be empty
        return fmt::to_string(fmt::join(words, ","));
    }

    // Returns whether the twin has any access table.
    bool add_restrictions(Settings& settings) const {
        std::vector<RestrictionList> lists = restrictions_of(postfix_, way_in_);
        const bool has_tables = !is_pickup() && std::ranges::any_of(lists, [](const RestrictionList& list) {
            return std::ranges::count(list.restrictions, Kind::table, &Restriction::kind) > 0;
        });
        for (RestrictionList& list : lists) {
            if (!has_tables) list.restrictions.clear();
            if (has_tables || !list.is_class) settings[list.setting] = text_of(list);
        }
        return has_tables;
    }

    const PostfixSite& site_;
    const Postfix& postfix_;
    const PostfixService& way_in_;
    const PostfixService& cleanup_;
    MessagePart part_;
    std::string name_;
};

}  // namespace

std::string TwinService::difference_from(const PostfixService& actual) const {
    for (const auto& [setting, value] : settings)
        if (const auto found = actual.overrides.find(setting);
            found == actual.overrides.end() || found->second.written != value)
            return setting;
    for (const auto& [setting, value] : actual.overrides)
        if (!settings.contains(setting)) return setting;
    if (actual.chrooted != chrooted) return "chroot";
    return actual.is_private || actual.daemon != daemon ? "kind of service" : "";
}

std::vector<TwinService> twins_of(const PostfixSite& site, const PostfixService& way_in) {
    const TwinMaker first(site, way_in, MessagePart::first);
    if (!first.may_make_blind_copies()) return {first.smtpd(), first.cleanup()};
    const TwinMaker later(site, way_in, MessagePart::later);
    return {first.smtpd(), first.cleanup(), later.smtpd(), later.cleanup()};
}

// Every run of postconf warns of a parameter that its version lacks, even inside a condition, so an older Postfix gets
// no field for it. It gets no version either: after an upgrade, the milter tells by that gap that the macro is too old.
std::string macro_value(const Postfix& postfix) {
    const bool can_hide = postfix.version() >= first_to_hide_clients;
    return std::string(
               "{mailweir_way_in=process=$process_name;service=$service_name;mail_name=$mail_name;"
               "login_header=$smtpd_sasl_authenticated_header;tls_header=$smtpd_tls_received_header;"
               "recipient_bcc=${recipient_bcc_maps?yes}") +
           (can_hide ? ";version=$mail_version;hide_client=$smtpd_hide_client_session}" : "}");
}

std::map<std::string, std::string> twin_parameters(const PostfixSite& site) {
    std::set<std::string> classes;
    for (const PostfixService* service : site.with_role(PostfixSite::Role::way_in))
        for (const std::string_view name : items_of(site.postfix().setting(*service, "smtpd_restriction_classes")))
            classes.emplace(name);
    return twin_table_parameters(classes);
}

}  // namespace mailweir
