// The wording of a notice: a line "Subject: ...", a blank line and the text, with {field} for each of its Fields.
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

private:
    Letter wording_;
};

// By the event's name, and by "user_" and that name for those that a user can get.
using Templates = std::map<std::string, Template>;
Templates built_in_templates();

}  // namespace mailweir
