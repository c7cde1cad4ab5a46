// A Template is the wording of a notice: a line "Subject: ...", a blank line and the text, in which {name} stands for
// one of the notice's Fields. It is checked when it is made, so that a mistake shows when the config is read.
#pragma once

#include <map>
#include <string>

#include "notify/notice.hpp"

namespace mailweir {

struct Letter {
    std::string subject;
    std::string text;
};

class Template {
public:
    // Throws BadValue.
    explicit Template(std::string_view source);

    [[nodiscard]] Letter fill(const Fields& fields) const;
    // The subject and the text as one, for a chat service. The template's own markup works, and that in a field does
    // not.
    [[nodiscard]] std::string fill_for_chat(Fields fields) const;

private:
    Letter wording_;
};

// Templates are named after their event. Those for a user have "user_" in front.
using Templates = std::map<std::string, Template>;
Templates built_in_templates();

}  // namespace mailweir
