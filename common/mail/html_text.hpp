// words_of_html() gives the text of an HTML part, for a person who judges held mail. Each link is followed by its
// target, since that is what tells a phishing mail. Nothing is fetched or run.
#pragma once

#include <string>
#include <string_view>

namespace mailweir {

struct HtmlWords {
    std::string text;
    bool is_cut = false;
};

// The HTML must be UTF-8.
HtmlWords words_of_html(std::string_view html);

}  // namespace mailweir
