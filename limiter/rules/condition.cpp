#include "limiter/rules/condition.hpp"

#include <algorithm>

#include "common/base/text.hpp"

namespace mailweir {

Condition::Tally Condition::tally(const Origin& origin, bool headers_known) const {
    Tally tally;
    const auto note = [&](bool matches) {
        tally.any = tally.any || matches;
        tally.all = tally.all && matches;
    };
    const Message& message = *origin.message;
    if (authenticated) note(*authenticated != message.user.empty());
    if (bounce) note(*bounce == message.sender.empty());
    if (local) note(*local == message.local);
    if (user) note(user->contains(origin.user));
    if (sender) note(sender->contains(origin.sender));
    if (client) note(origin.client && client->narrowest_around(*origin.client));
    if (listener)
        note(listener->contains(message.listener_port) || listener->contains(lower_case(message.listener_name)));
    if (missing && (headers_known || !depends_on_headers()))
        note(std::ranges::any_of(*missing, [&](const KeyField& field) { return origin.value_of(field, "").empty(); }));
    return tally;
}

bool Condition::depends_on_headers() const {
    return missing && std::ranges::count(*missing, KeyField::Kind::header, &KeyField::kind) > 0;
}

}  // namespace mailweir
