#include "mta/postfix/proxy_filter.hpp"

#include <fmt/format.h>

namespace mailweir {
namespace {

constexpr std::string_view proxied_transport = "former-proxy";

// Returns "[host]:port" for "host:port", with or without brackets and "inet:".
std::string next_hop_of(std::string_view filter) {
    if (filter.starts_with("inet:")) filter.remove_prefix(filter.find(':') + 1);
    const std::size_t colon = filter.rfind(':');
    if (filter.starts_with('[') || colon == std::string_view::npos) return std::string(filter);
    return fmt::format("[{}]{}", colon == 0 ? "127.0.0.1" : filter.substr(0, colon), filter.substr(colon));
}

// The filter gets XFORWARD and no TLS, as before. Addresses are still mapped only on its way back.
std::string mend_of(const Postfix& postfix, const PostfixService& smtpd, const std::string& filter) {
    if (filter.starts_with("unix:"))
        return "have the filter listen on a TCP port of loopback, name that in smtpd_proxy_filter, and run this again";
    std::string options = without_blanks(postfix.setting(smtpd, "receive_override_options"));
    if (!postfix.has_receive_option(smtpd, "no_address_mappings"))
        options += options.empty() ? "no_address_mappings" : ",no_address_mappings";
    const auto of_transport = [](std::string_view setting) {
        return fmt::format("{}/unix/{}", proxied_transport, setting);
    };
    const std::vector<Command> edits{
        {"-M", fmt::format("{0}/unix={0} unix - - n - 2 smtp", proxied_transport)},
        {"-P", of_transport("smtp_send_xforward_command=yes"), of_transport("smtp_tls_security_level=none"),
         of_transport("disable_mime_output_conversion=yes"), of_transport("smtp_generic_maps=")},
        {"-P", smtpd.id() + "/smtpd_proxy_filter=",
         fmt::format("{}/content_filter={}:{}", smtpd.id(), proxied_transport, next_hop_of(filter)),
         fmt::format("{}/receive_override_options={}", smtpd.id(), options)}};
    std::string mend = "run the same filter after the queue, where what it refuses is bounced:";
    for (const Command& edit : edits) mend += "\n    " + shell_words(postfix.command("postconf", edit));
    return mend;
}

}  // namespace

std::vector<ProxiedService> proxied_ways_in(const PostfixSite& site) {
    const Postfix& postfix = site.postfix();
    std::vector<ProxiedService> proxied;
    for (const PostfixService* smtpd : site.with_role(PostfixSite::Role::way_in)) {
        const std::string& filter = postfix.setting(*smtpd, "smtpd_proxy_filter");
        if (smtpd->daemon != "smtpd" || filter.empty()) continue;
        const bool takes_logins = postfix.is_on(*smtpd, "smtpd_sasl_auth_enable");
        proxied.push_back(
            {smtpd, takes_logins,
             fmt::format("{} has an smtpd_proxy_filter ({}), so no limit on a {} applies to its mail", smtpd->id(),
                         postfix.place_of(*smtpd, "smtpd_proxy_filter"), takes_logins ? "login" : "client"),
             mend_of(postfix, *smtpd, filter)});
    }
    return proxied;
}

}  // namespace mailweir
