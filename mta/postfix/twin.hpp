// Works out the twins of a Postfix site. Each service that takes new mail (a "way in") gets a twin: an smtpd on a Unix
// socket, and a cleanup behind it, by which its held mail returns to Postfix. A twin copies the settings of its way in,
// so that released mail meets the same filters and tables, except those that would refuse, edit or scan it a second
// time. Setup writes these services into master.cf, and doctor compares master.cf with them.
#pragma once

#include "mta/postfix/postfix_site.hpp"

namespace mailweir {

struct TwinService {
    std::string name;
    std::string daemon;
    bool chrooted = false;
    std::map<std::string, std::string> settings;  // its -o options, as they are written

    [[nodiscard]] std::string id() const { return name + "/unix"; }
    // The first setting that the service in master.cf has otherwise, or else a field such as "chroot"; "" if there is
    // none.
    [[nodiscard]] std::string difference_from(const PostfixService& actual) const;
};

// The smtpd and the cleanup for a way in, and a second pair if it may make blind copies: see later_parts_suffix. The
// site must have a listener_address().
std::vector<TwinService> twins_of(const PostfixSite& site, const PostfixService& way_in);

// Every parameter of main.cf that a twin may refer to, with its value.
std::map<std::string, std::string> twin_parameters(const PostfixSite& site);

// The parameter that tells the milter the way in, when milter_macro_defaults names it. Postfix expands it for each
// service, so it is never out of date. Macros::complete_for_hold() reads it.
constexpr std::string_view macro_parameter = "mailweir_macro";
std::string macro_value(const Postfix& postfix);

}  // namespace mailweir
