// These functions pick words and addresses out of a log line. Those whose names begin with "take" also remove what they
// read from the start of the text.
#pragma once

#include <optional>
#include <string_view>

namespace mailweir::maillog {

bool take(std::string_view& text, std::string_view prefix);
// Returns the text up to the next space, and removes the spaces after it too.
std::string_view take_word(std::string_view& text);
// Takes "<address>" and returns it without the brackets. It honours quoted strings, in which a sender can write text
// that looks like a log field.
std::optional<std::string_view> take_address(std::string_view& text);
// The ID in "4Xq7Lk0v2Rz: ...".
std::optional<std::string_view> take_queue_id(std::string_view& text);

// What follows the name, such as ", size=", up to the next comma.
std::optional<std::string_view> first_field(std::string_view text, std::string_view name);
std::optional<std::string_view> last_field(std::string_view text, std::string_view name);

// The address in "name[192.0.2.1]", or "".
std::string_view client_address_in(std::string_view text);
// The queue ID in the next hop's reply, as Postfix or Sendmail words it, or "".
std::string_view queue_id_in_reply(std::string_view reply);

}  // namespace mailweir::maillog
