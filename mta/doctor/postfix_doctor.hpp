// Checks a Postfix for `mailweir doctor`. Each function reads the site's settings, may connect to its listeners and
// milters, and adds what it finds to the findings. None changes anything or sends mail.
#pragma once

#include "mta/base/findings.hpp"
#include "mta/postfix/postfix_site.hpp"

namespace mailweir {

constexpr const char* run_setup = "mailweir setup postfix --apply";

// All of it: that every way in asks mailweir, and last; that the listeners are sound; and the two below.
void examine_postfix(const PostfixSite& site, Findings& findings);

// That each way in has its twin, as setup would write it now, and that the twin answers.
void examine_twins(const PostfixSite& site, Findings& findings);

// The settings whose effect a hold cannot keep, even with twins.
void examine_limits_of_a_hold(const PostfixSite& site, Findings& findings);

}  // namespace mailweir
