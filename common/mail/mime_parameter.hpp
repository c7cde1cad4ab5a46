// mime_parameter() reads a parameter of a header such as Content-Type or Content-Disposition.
#pragma once

#include <string>
#include <string_view>

namespace mailweir {

// Returns the value of the parameter with this lower-case name, or "". The forms of RFC 2231, "filename*=utf-8''..."
// and "filename*0=", are joined and decoded. They outrank a plain "filename=", which senders add for older programs.
std::string mime_parameter(std::string_view header_value, const std::string& name);

}  // namespace mailweir
