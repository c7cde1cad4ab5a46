// Held mail as the command line prints it. All that a sender wrote is made printable.
#pragma once

#include "admin/json/json.hpp"
#include "common/base/file.hpp"
#include "delayq/protocol/requests.hpp"

namespace mailweir {

Json json_of(const Listing& mail);
Json json_of(const Details& details, std::string_view headers);

void print_table_heading();
void print_table_row(const Listing& mail);
void print_details(const Details& details, std::string_view headers);

// The stored bytes; on a terminal, made printable.
void print_raw(const Path& spool_file);

}  // namespace mailweir
