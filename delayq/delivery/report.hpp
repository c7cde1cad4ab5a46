#pragma once

#include "delayq/delivery/delivery.hpp"

namespace mailweir {

// The RFC 3464 report that returns a message. It carries the headers only, so that it cannot deliver spam, and is
// ASCII but for the sender's address.
std::string report_on(const Delivery& delivery, std::string_view original_headers);

}  // namespace mailweir
