#include "notify/template.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "notify/blocklisted.hpp"
#include "notify/chat_text.hpp"
#include "notify/expiring.hpp"
#include "notify/failed.hpp"
#include "notify/freeze.hpp"
#include "notify/limit.hpp"
#include "notify/queue_full.hpp"
#include "notify/report.hpp"
#include "notify/source_failed.hpp"
#include "notify/stranded.hpp"
#include "notify/user_freeze.hpp"
#include "notify/user_limit.hpp"
#include "notify/user_warning.hpp"
#include "notify/warning.hpp"

namespace mailweir {

namespace {

// Replaces each {name}. Braces around anything but a word stay as they are, and the values are not searched for more
// names.
std::string filled(std::string_view text, const Fields& fields) {
    std::string out;
    for (auto open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
        out += text.substr(0, open);
        text.remove_prefix(open + 1);
        const std::string_view name = text.substr(0, text.find('}'));
        if (name == text || !is_word(name, "_")) {
            out += '{';
            continue;
        }
        const auto field = fields.find(lower_case(name));
        if (field == fields.end())
            throw BadValue(
                fmt::format("there is no field {{{}}}; there are {}", name, fmt::join(std::views::keys(fields), ", ")));
        out += field->second;
        text.remove_prefix(name.size() + 1);
    }
    return out.append(text);
}

}  // namespace

Template::Template(std::string_view source) {
    constexpr std::string_view lead = "Subject:";
    const std::vector<std::string_view> lines = split(trim(source), '\n');
    if (!equal_ignoring_case(lines[0].substr(0, lead.size()), lead) || lines.size() < 3 || !trim(lines[1]).empty())
        throw BadValue(R"(it must begin with a line "Subject: ...", a blank line, and then the text)");
    wording_.subject = trim(lines[0].substr(lead.size()));
    for (std::string_view line : lines | std::views::drop(2)) {
        if (line.ends_with('\r')) line.remove_suffix(1);
        if (!wording_.text.empty() || !trim(line).empty()) wording_.text.append(line) += '\n';
    }
    std::ignore = fill(fields_of({}));
}

Letter Template::fill(const Fields& fields) const {
    Letter letter{filled(wording_.subject, fields), filled(wording_.text, fields)};
    std::ranges::replace_if(letter.subject, is_control, ' ');
    return letter;
}

std::string Template::fill_for_chat(Fields fields) const {
    for (std::string& value : std::views::values(fields)) value = without_markup(value);
    const Letter letter = fill(fields);
    return letter.subject + "\n\n" + letter.text;
}

Templates built_in_templates() {
    return {{"warning", Template(warning_template)},
            {"limit", Template(limit_template)},
            {"freeze", Template(freeze_template)},
            {"failed", Template(failed_template)},
            {"queue_full", Template(queue_full_template)},
            {"user_warning", Template(user_warning_template)},
            {"user_limit", Template(user_limit_template)},
            {"user_freeze", Template(user_freeze_template)},
            {"stranded", Template(stranded_template)},
            {"source_failed", Template(source_failed_template)},
            {"blocklisted", Template(blocklisted_template)},
            {"expiring", Template(expiring_template)},
            {"report", Template(report_template)}};
}

}  // namespace mailweir
