// Sorts the services in Postfix's master.cf by their role for mailweir: which take new mail, which take it back from a
// content filter, and which take released mail. Setup and doctor both work from this one model, so that they cannot
// disagree about a service.
#pragma once

#include <cstdint>

#include "config/config.hpp"
#include "mta/postfix/milter_list.hpp"
#include "mta/postfix/postfix.hpp"
#include "mta/postfix/postfix_table.hpp"

namespace mailweir {

class PostfixSite {
public:
    enum class Role : std::uint8_t {
        way_in,    // an smtpd that takes new mail, or pickup
        way_back,  // an smtpd that takes mail back from a content filter; that mail was counted on its way in
        listener,  // an smtpd that a [[relay]] leads to
        twin,      // an smtpd or cleanup that setup has made for a way in
        other,
    };

    // The folder is that of main.cf; "" for the default instance. Throws Failure.
    PostfixSite(const Path& folder, const Config& config);

    [[nodiscard]] const Postfix& postfix() const { return postfix_; }
    [[nodiscard]] const Config& config() const { return config_; }
    [[nodiscard]] const OurMilter& ours() const { return ours_; }
    // That of the first relay that is a socket in Postfix's public folder, or null. The twins' sockets lie beside it.
    [[nodiscard]] const Endpoint* listener_address() const;
    // Twins need tables that are written into a setting, which Postfix has since 3.7.
    [[nodiscard]] bool can_have_twins() const;
    // Whether a service may be given inet_protocols=all, which it needs to be told of an IPv6 client. Not if
    // inet_interfaces has a host name: the service would not start if that has an IPv6 address which the machine lacks.
    [[nodiscard]] bool can_turn_on_ipv6() const;

    [[nodiscard]] Role role_of(const PostfixService& service) const { return roles_.at(service.id()); }
    [[nodiscard]] std::vector<const PostfixService*> with_role(Role role) const;
    // The relay that leads to a listener.
    [[nodiscard]] const Relay& relay_of(const PostfixService& listener) const;
    // The cleanup service that an smtpd or pickup hands its mail to.
    [[nodiscard]] const PostfixService& cleanup_of(const PostfixService& service) const;
    // The service whose settings name the milters for this one's mail: an smtpd itself, or pickup's cleanup.
    [[nodiscard]] const PostfixService& milter_client_of(const PostfixService& service) const;
    [[nodiscard]] const std::string& milters_of(const PostfixService& service) const;
    // Whether the service shows a milter in its list the content of its mail.
    [[nodiscard]] bool runs_milters(const PostfixService& service) const;
    [[nodiscard]] bool asks_mailweir(const PostfixService& service) const;
    // Whether the service's Received header leaves out the client.
    [[nodiscard]] bool hides_clients(const PostfixService& service) const;
    // Greets a twin's smtpd, and returns what is wrong with it, or "".
    [[nodiscard]] std::string trouble_with(const PostfixService& twin) const;

    // The header and body checks that run before the milters of a way in, as a list with commas.
    [[nodiscard]] std::string content_checks_of(const PostfixService& way_in) const;
    // The access tables and the header and body checks that a way in runs, as a list with commas.
    [[nodiscard]] std::string tables_of(const PostfixService& way_in) const;
    // The rules in those of them that can be read.
    [[nodiscard]] std::vector<TableRule> rules_of(const PostfixService& way_in) const {
        return rules_in_tables(tables_of(way_in));
    }
    // Each "transport:nexthop" that a content_filter setting or a readable FILTER action names.
    [[nodiscard]] const std::set<std::string>& content_filters() const { return content_filters_; }

private:
    [[nodiscard]] Role first_role_of(const PostfixService& service) const;
    [[nodiscard]] bool is_way_back(const PostfixService& smtpd) const;

    Postfix postfix_;
    const Config& config_;
    OurMilter ours_;
    std::map<std::string, Role> roles_;  // by service ID
    std::set<std::string> content_filters_;
};

// Whether the service is on loopback, or its own options let only mynetworks in.
bool is_closed_to_outsiders(const PostfixService& smtpd);

// The settings of a cleanup service that name tables for the message's content.
constexpr std::array<std::string_view, 4> content_checks{"header_checks", "mime_header_checks", "nested_header_checks",
                                                         "body_checks"};

// A twin's smtpd has this as its mail_name, by which its cleanup knows its Received header and drops it.
constexpr std::string_view twin_mail_name = "mailweir-twin";

}  // namespace mailweir
