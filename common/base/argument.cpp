#include "common/base/argument.hpp"

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "common/base/units.hpp"

namespace mailweir {

void Argument::check(const ArgumentValues& values) const {
    if (values.empty() && is_required) throw BadValue("is missing");
    if (values.size() > 1 && !may_repeat) throw BadValue("is given twice");
    for (const std::string& value : values) {
        if (trim(value).empty() && !may_be_empty) throw BadValue("is empty");
        if (form == Form::flag && value != "true" && value != "false") throw BadValue("is not true or false");
        if (const std::uint64_t number = parse_number(value).value_or(0); most != 0 && (number == 0 || number > most))
            throw BadValue(fmt::format("is not a number from 1 to {}", most));
    }
}

void read_argument(const ArgumentValues& values, std::string& member) {
    member = values.front();
}

void read_argument(const ArgumentValues& values, std::vector<std::string>& member) {
    member = values;
}

void read_argument(const ArgumentValues& values, bool& member) {
    member = values.front() == "true";
}

void read_argument(const ArgumentValues& values, std::uint64_t& member) {
    member = parse_number(values.front()).value_or(0);
}

void read_argument(const ArgumentValues& values, Duration& member) {
    member = parse_duration(values.front());
}

}  // namespace mailweir
