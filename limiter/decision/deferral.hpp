// Mail from Postfix's sendmail command has no client that could come back after a tempfail. Postfix would leave it in
// maildrop, and offer all that lies there again at each new submission. So mailweir plays the client's part: it defers
// such mail, which means that it holds it without a charge, and judges it as new mail at growing intervals until it is
// no longer tempfailed.
#pragma once

#include <string_view>
#include <vector>

#include "limiter/decision/release.hpp"

namespace mailweir {

// Takes the place of a rule's name in the Hold of deferred mail.
constexpr std::string_view deferred_rule = "(deferred)";

// The verdict that takes the place of a tempfail, for mail that has waited this long.
Verdict deferral_of(const Message& message, Duration waited);

// Whether mail with these holds is deferred, and has had no other verdict since.
bool is_deferred(const std::vector<Hold>& holds);

// What decide_release() does for deferred mail. Mail that a rule now refuses for good is left to an operator.
ReleaseVerdict decide_deferred(const Rules& rules, const HeldMail& mail, CounterStore& store, bool charge);

}  // namespace mailweir
