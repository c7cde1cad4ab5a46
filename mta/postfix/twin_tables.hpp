// Writes the table settings of a twin, which is a listener for released mail (see twin.hpp). A twin has to ask the
// site's access tables and header checks again, so that they route the mail as they did on its way in, but they must
// neither refuse it nor edit it a second time. So each table is wrapped in a pipemap, which passes its result through a
// small regexp table that lets only the wanted actions by. Those small tables are parameters in main.cf. The site's own
// tables are not copied, so a change to one needs no new setup.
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
std::string twin_header_checks(std::string_view header_checks, std::string_view milter_header_checks, bool is_pickup,
                               MessagePart part);

// A value as postconf -x gives it, written so that Postfix does not expand it again.
std::string escape_dollars(std::string_view value);

}  // namespace mailweir
