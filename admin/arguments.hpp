// These functions turn what an operator types into requests, so that an option means the same on the command line and
// in the API. Names are the API's: the command line has "--" before them, and "-" for "_". They throw BadValue.
#pragma once

#include <span>

#include "admin/queue_types.hpp"
#include "limiter/model/limits.hpp"

namespace mailweir {

struct Argument {
    const char* name;
    const char* type;
    const char* help;
    bool may_repeat = false;
};

// Those that choose held mail, but for `id`, `stranded` and `known`, which the command line spells in its own way.
std::span<const Argument> selector_arguments();
// It also takes those three. It refuses any other name, since a selector that was passed over would widen the
// selection.
void set_selector(Selection& selection, std::string_view name, const std::string& text);
// "key=user:alice@example.org state=frozen"
std::string selection_in_words(const Selection& selection);

// Those of `explain`, but for `sender`, `recipient`, `user` and `local`, which need no reading.
std::span<const Argument> message_arguments();
void set_in_message(Message& message, std::string_view name, const std::string& text);

bool parse_flag(std::string_view text);

// Parses settings such as "count=500", "size=1G" and "distinct.network=unlimited".
LimitSet parse_limits(const std::vector<std::string>& settings);
// How long an override lasts.
Duration parse_lasting(std::string_view text);

}  // namespace mailweir
