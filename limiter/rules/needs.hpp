// Needs says which steps of the milter protocol the rules and directives require. The MTA is asked for no others, since
// each step costs more than a decision.
#pragma once

#include "limiter/rules/rule.hpp"

namespace mailweir {

struct Needs {
    static Needs of(const Rules& rules);

    bool headers = false;
    bool size = false;            // this takes the headers and the body
    bool content = false;         // the message may have to be held; this takes the HELO name too
    bool answer_to_mail = false;  // a sender may be refused early
    bool answer_to_rcpt = false;  // a recipient may be refused alone
};

}  // namespace mailweir
