// What the rules and directives need of the MTA. It is asked for no more, since each step costs more than a decision.
#pragma once

#include "limiter/rules/rule.hpp"

namespace mailweir {

struct Needs {
    static Needs of(const Rules& rules);

    bool headers = false;
    bool size = false;            // which takes the headers and the body
    bool content = false;         // to hold it; this takes the HELO name too
    bool answer_to_mail = false;  // a sender may be refused early
    bool answer_to_rcpt = false;  // a recipient may be refused alone
};

}  // namespace mailweir
