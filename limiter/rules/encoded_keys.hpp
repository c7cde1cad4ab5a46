// A header key is made of the decoded header. An override that is stored or configured may name the encoded words
// instead, as in "header:subject:=?utf-8?b?uhjpemu=?=". Such a key cannot be converted, since its lower case has
// destroyed the base64. Mail in that spelling therefore counts under the encoded key for as long as the override lasts.
#pragma once

#include "limiter/rules/rule.hpp"

namespace mailweir {

// Returns the origin that the message's keys are made of. It leaves the headers encoded if an override needs that.
Origin origin_for_keys(const Rules& rules, const Message& message);

}  // namespace mailweir
