// These functions answer `mailweir why`. They read one message of each class, so a million take no longer than a few.
#pragma once

#include "delayq/forecast/forecast.hpp"
#include "delayq/service/listing.hpp"

namespace mailweir {

// Messages that have the same holds and state.
struct LikeMail {
    Listing first;
    CounterId counter;  // of the hold that explains its state best
    bool is_returned = false;
    std::vector<PackedId> ids;
    Message message;  // the first, for one of its recipients
};

struct SelectedMail {
    std::vector<LikeMail> groups;
    bool paused = false;
    bool is_cut = false;  // there were too many groups
};

// Throws BadValue for a selector that cannot be read.
SelectedMail select_like_mail(Queue& queue, const Selection& selection, const RelayOutages& outages);

Delays delays_of(const SelectedMail& selected, const Forecast& forecast);

}  // namespace mailweir
