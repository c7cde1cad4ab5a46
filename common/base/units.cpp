#include "common/base/units.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"

namespace mailweir {
namespace {

struct Unit {
    std::string_view spellings;
    double factor;
};

constexpr double seconds_a_day = 86400;
constexpr double kibi = 1024;
constexpr std::array<Unit, 6> time_units{{
    {"ms msec millisecond milliseconds", 0.001},
    {"s sec secs second seconds", 1},
    {"m min mins minute minutes", 60},
    {"h hr hrs hour hours", 3600},
    {"d day days", seconds_a_day},
    {"w week weeks", 7 * seconds_a_day},
}};
constexpr std::array<Unit, 5> size_units{{
    {"b byte bytes", 1},
    {"k kb kib", kibi},
    {"m mb mib", kibi* kibi},
    {"g gb gib", kibi* kibi* kibi},
    {"t tb tib", kibi* kibi* kibi* kibi},
}};

struct Term {
    double number = 0;
    std::string_view unit;
};

// Takes "1.5 h" off the front of the text.
std::optional<Term> take_term(std::string_view& text) {
    if (text.empty() || !is_digit(text.front())) return std::nullopt;
    Term term;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), term.number, std::chars_format::fixed);
    if (error != std::errc{}) return std::nullopt;
    text = trim({end, text.end()});
    term.unit = {text.begin(), std::ranges::find_if_not(text, is_letter)};
    text = trim(text.substr(term.unit.size()));
    return term;
}

std::optional<double> value_of(const Term& term, std::span<const Unit> units) {
    if (term.unit.empty()) return term.number;
    for (const Unit& unit : units)
        for (const std::string_view spelling : split(unit.spellings, ' '))
            if (equal_ignoring_case(spelling, term.unit)) return term.number * unit.factor;
    return std::nullopt;
}

}  // namespace

Duration parse_duration(std::string_view text) {
    std::string_view rest = trim(text);
    double seconds = 0;
    bool first = true;
    while (first || !rest.empty()) {
        const auto term = take_term(rest);
        if (term && term->unit == "M")
            throw BadValue(in_quotes(text) + " could mean minutes or months: write m for minutes, or days such as 30d");
        const auto value = term ? value_of(*term, time_units) : std::nullopt;
        if (!term || !value || (term->unit.empty() && !(first && rest.empty())))
            throw BadValue(in_quotes(text) + " is not a duration such as 90s, 10m, 1h30m, 2d or 1w");
        seconds += *value;
        first = false;
    }
    if (seconds > 36600 * seconds_a_day) throw BadValue(in_quotes(text) + " is longer than 100 years");
    return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

Bytes parse_size(std::string_view text) {
    std::string_view rest = trim(text);
    const auto term = take_term(rest);
    const auto bytes = term ? value_of(*term, size_units) : std::nullopt;
    if (!term || !bytes || !rest.empty() || (term->unit.empty() && !parse_number(trim(text))))
        throw BadValue(in_quotes(text) + " is not a size such as 512, 100k, 10M or 1.5G");
    if (*bytes > 4096 * size_units.back().factor) throw BadValue(in_quotes(text) + " is more than 4096T");
    return static_cast<Bytes>(*bytes);
}

unsigned parse_percent(std::string_view text) {
    const auto percent = text.ends_with('%') ? parse_number(trim(text.substr(0, text.size() - 1))) : std::nullopt;
    if (!percent || *percent < 1 || *percent > 100) throw BadValue(R"(it is not a share from "1%" to "100%")");
    return static_cast<unsigned>(*percent);
}

unsigned parse_fine_percent(std::string_view text) {
    const std::string_view number = text.ends_with('%') ? trim(text.substr(0, text.size() - 1)) : "";
    const std::size_t point = std::min(number.find('.'), number.size());
    std::string digits(number.substr(0, point));
    const std::string_view decimals = number.substr(std::min(point + 1, number.size()));
    const auto share =
        decimals.size() <= 2 ? parse_number(digits.append(decimals).append(2 - decimals.size(), '0')) : std::nullopt;
    if (!share || *share < 1 || *share > whole_fine_percent)
        throw BadValue(R"(it is not a share from "0.01%" to "100%")");
    return static_cast<unsigned>(*share);
}

std::string format_fine_percent(std::uint64_t hundredths) {
    return fmt::format("{}%", static_cast<double>(hundredths) / 100);
}

std::string format_duration(Duration duration) {
    auto seconds = std::chrono::ceil<std::chrono::seconds>(duration).count();
    if (seconds <= 0) return "0s";
    std::string text;
    for (const auto& [letter, length] : {std::pair{'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}}) {
        if (seconds >= length) text += fmt::format("{}{}", seconds / length, letter);
        seconds %= length;
    }
    return text;
}

std::string format_size(Bytes size) {
    auto number = static_cast<double>(size);
    std::string_view unit = "B";
    for (const std::string_view next : {"k", "M", "G", "T"}) {
        if (number < kibi) break;
        number /= kibi;
        unit = next;
    }
    return fmt::format("{}{}", std::round(number * 10) / 10, unit);
}

std::string share_in_words(std::uint64_t part, std::uint64_t whole) {
    if (part == 0) return "0%";
    const double percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
    return fmt::format("{:.{}f}%", percent, std::max(0, 1 - static_cast<int>(std::floor(std::log10(percent)))));
}

}  // namespace mailweir
