#pragma once

#include "common/base/file.hpp"
#include "delayq/delivery/delivery.hpp"

namespace mailweir {

// What the relay is sent: the stored bytes under our trace headers, with the original envelope; or else the report.
// Throws as SpoolFile does.
Outgoing outgoing_for(const Delivery& delivery, const Path& spool_file, bool to_twin);

}  // namespace mailweir
