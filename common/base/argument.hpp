// An Argument is one thing that an operator can give to a command, and a Parameter also knows where it goes in the
// command's request. A command declares its parameters once. The command line, the API and the API's description are
// all made from that list, so a parameter means the same in each.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/time.hpp"

namespace mailweir {

using ArgumentValues = std::vector<std::string>;

struct Argument {
    enum class Form : std::uint8_t {
        text,
        flag,  // "true" or "false"; on the command line it takes no value
        number,
        cursor,    // text from an earlier answer, which may have been null
        settings,  // NAME=VALUE; in the API also an object
    };

    std::string name;         // as the API has it
    std::string placeholder;  // for its value in --help
    std::string help;
    Form form = Form::text;
    // On the command line, if that is not "--" and the name with "-" for "_". In capitals it is positional.
    std::string spelling;
    bool is_required = false;
    bool may_repeat = false;
    // On the command line; otherwise an empty value is refused. It is likely to be a script's unset variable, and must
    // not come to mean "all".
    bool may_be_empty = false;
    std::uint64_t most = 0;            // if set, each value must be a number from 1 to this
    std::uint64_t usual = 0;           // of a number that is not given
    std::vector<std::string> choices;  // only for the API's description

    // Throws BadValue, whose text does not name the argument, unless the values have its form.
    void check(const ArgumentValues& values) const;
};

// `-n` or `--lines`: how many of something to show.
inline Argument lines_argument(std::uint64_t usual, std::uint64_t most, std::string help = "How many") {
    return {.name = "lines",
            .placeholder = "NUMBER",
            .help = std::move(help),
            .form = Argument::Form::number,
            .spelling = "-n,--lines",
            .most = most,
            .usual = usual};
}

// These read checked values into a member of a request. They throw BadValue.
void read_argument(const ArgumentValues& values, std::string& member);
void read_argument(const ArgumentValues& values, std::vector<std::string>& member);
void read_argument(const ArgumentValues& values, bool& member);
void read_argument(const ArgumentValues& values, std::uint64_t& member);
void read_argument(const ArgumentValues& values, Duration& member);

template <class Value>
void read_argument(const ArgumentValues& values, std::optional<Value>& member) {
    read_argument(values, member.emplace());
}

template <class Request>
struct Parameter {
    using Setter = std::function<void(Request&, const ArgumentValues&)>;

    Parameter(Argument its_argument, Setter setter) : argument(std::move(its_argument)), set(std::move(setter)) {}
    template <class Member>
    Parameter(Argument its_argument, Member Request::* member)
        : argument(std::move(its_argument)),
          set([member](Request& request, const ArgumentValues& values) { read_argument(values, request.*member); }) {}

    Argument argument;
    Setter set;  // is given one checked value or more, and may throw BadValue
};

template <class Request>
using Parameters = std::vector<Parameter<Request>>;

}  // namespace mailweir
