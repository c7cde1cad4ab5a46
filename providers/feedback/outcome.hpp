// An Outcome is what a line of the log or a report says of one recipient of mail whose sender is known.
#pragma once

#include "limiter/decision/back_off.hpp"
#include "limiter/model/outcome_kind.hpp"

namespace mailweir {

struct Outcome {
    struct Earlier {
        OutcomeKind kind = OutcomeKind::none;
        TimePoint at;
    };

    Message message;  // with only that recipient, or with all if the line names none
    OutcomeKind kind = OutcomeKind::none;
    TimePoint at;
    std::optional<Earlier> corrects;       // what has counted for the recipient, and is now to be taken back
    std::optional<ReceiverAnswer> answer;  // for the rules that back off by whose mail it was
    std::string refusal;                   // the same for equal refusals that may be this server's trouble
    bool blames_address = true;            // it is certain which recipient it is for
};

}  // namespace mailweir
