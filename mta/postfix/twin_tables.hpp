// How a twin asks the site's own tables, so that they route released mail as they did before, but neither refuse it nor
// edit it a second time. Each table is wrapped in a pipemap that passes its result through a small table of mailweir's.
// Those stand once in main.cf, as parameters. The site's tables are not copied, so a change to one needs no new setup.
#pragma once

#include <map>
#include <set>
#include <string>

namespace mailweir {

// Which part of a message a twin is for: see later_parts_suffix.
enum class MessagePart : bool { first, later };

// Every parameter that the functions below may refer to, with its value. `classes` are the site's restriction classes.
std::map<std::string, std::string> twin_table_parameters(const std::set<std::string>& classes);

// An access table, or a list of tables for headers or bodies, with only its routing actions left.
std::string routing_only(std::string_view tables, MessagePart part);

// The header_checks of a twin's cleanup, from the two settings of the cleanup that it stands for.
std::string twin_header_checks(std::string_view header_checks, std::string_view milter_header_checks, MessagePart part);

// A value as postconf -x gives it, written so that Postfix does not expand it again.
std::string escape_dollars(std::string_view value);

}  // namespace mailweir
