// This reads the [[identity]] tables. Errors are thrown as in table.hpp.
#pragma once

#include "config/rules/list_reader.hpp"
#include "limiter/rules/identity.hpp"

namespace mailweir {

std::vector<Identity> read_identities(const Table& file, const AddressOptions& options, ListReader& lists);

}  // namespace mailweir
