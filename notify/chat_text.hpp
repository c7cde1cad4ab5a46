// Chat services such as Slack, Mattermost, Rocket.Chat and Discord read the webhook's `text` as markup, and they share
// no way to escape it. So in a value that a sender may have chosen, each character that could begin a mention, a link
// or a style is replaced with its full-width form, which looks much the same and means nothing to them. Ordinary
// addresses, keys and times stay as they are, so that the commands in a notice can be copied.
#pragma once

#include <string>
#include <string_view>

namespace mailweir {

std::string without_markup(std::string_view value);

}  // namespace mailweir
