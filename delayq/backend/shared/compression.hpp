// An entry's record is mostly the names of its members, so in Redis it is compressed against a dictionary that has
// them. The dictionary is part of the shared schedule's format, and must never change.
#pragma once

#include <string>
#include <string_view>

namespace mailweir {

std::string compressed_record(std::string_view record);
// Throws BadValue.
std::string expanded_record(std::string_view compressed);

}  // namespace mailweir
