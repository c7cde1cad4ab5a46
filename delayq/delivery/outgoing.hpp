// This puts together the envelope and content that the relay is sent for a delivery.
#pragma once

#include "delayq/delivery/delivery.hpp"
#include "spool/spool_file.hpp"

namespace mailweir {

// The result is the stored bytes under mailweir's trace headers, with the original envelope, or else the report.
// Throws as SpoolFile does.
Outgoing outgoing_for(const Delivery& delivery, std::shared_ptr<SpoolFile> stored, bool to_twin,
                      const std::string& own_name);

}  // namespace mailweir
