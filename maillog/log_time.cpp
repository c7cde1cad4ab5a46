#include "maillog/log_time.hpp"

#include <array>
#include <ctime>
#include <tuple>

#include "common/base/text.hpp"
#include "maillog/log_text.hpp"

namespace mailweir::maillog {
namespace {

namespace chrono = std::chrono;

constexpr std::array<std::string_view, 12> month_names{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                                       "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
constexpr std::array<std::string_view, 7> weekday_names{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};

std::optional<unsigned> take_digits(std::string_view& text, std::size_t count) {
    const auto number = text.size() >= count ? parse_number(text.substr(0, count)) : std::nullopt;
    if (!number) return std::nullopt;
    text.remove_prefix(count);
    return static_cast<unsigned>(*number);
}

Duration take_fraction(std::string_view& text) {
    Duration fraction{};
    if (!take(text, ".") && !take(text, ",")) return fraction;
    for (Duration unit = chrono::seconds(1); !text.empty() && is_digit(text.front()); text.remove_prefix(1))
        fraction += (unit /= 10) * (text.front() - '0');
    return fraction;
}

std::optional<Duration> take_time_of_day(std::string_view& text) {
    constexpr unsigned missing = 100;
    const unsigned hour = take_digits(text, 2).value_or(missing);
    const unsigned minute = take(text, ":") ? take_digits(text, 2).value_or(missing) : missing;
    const unsigned second = take(text, ":") ? take_digits(text, 2).value_or(missing) : missing;
    if (hour > 23 || minute > 59 || second > 60) return std::nullopt;
    return chrono::hours(hour) + chrono::minutes(minute) + chrono::seconds(second) + take_fraction(text);
}

std::optional<chrono::minutes> take_offset(std::string_view& text) {
    if (take(text, "Z") || take(text, "UTC") || take(text, "GMT")) return chrono::minutes(0);
    const bool west = take(text, "-");
    const auto hours = west || take(text, "+") ? take_digits(text, 2) : std::nullopt;
    if (!hours) return std::nullopt;
    take(text, ":");
    return (chrono::hours(*hours) + chrono::minutes(take_digits(text, 2).value_or(0))) * (west ? -1 : 1);
}

std::optional<Stamp> take_classic_stamp(chrono::month month, std::string_view& text) {
    const auto day = parse_number(take_word(text));
    const auto time = take_time_of_day(text);
    if (!day || *day > 31 || !time) return std::nullopt;
    return Stamp{.day = month / chrono::day(static_cast<unsigned>(*day)), .time_of_day = *time};
}

std::optional<Stamp> take_iso_stamp(std::string_view& text) {
    const auto year = take_digits(text, 4);
    const auto month = take(text, "-") ? take_digits(text, 2) : std::nullopt;
    const auto day = take(text, "-") ? take_digits(text, 2) : std::nullopt;
    const auto time = take(text, "T") || take(text, " ") ? take_time_of_day(text) : std::nullopt;
    if (!year || !month || !day || !time) return std::nullopt;
    Stamp stamp{chrono::year(static_cast<int>(*year)), chrono::month(*month) / chrono::day(*day), *time,
                take_offset(text)};
    if (std::string_view rest = text; !stamp.offset && take(rest, " ")) {
        const auto offset = take_offset(rest);
        if (offset && rest.starts_with(' ')) std::tie(stamp.offset, text) = std::pair(offset, rest);
    }
    return stamp;
}

std::optional<Stamp> take_unix_stamp(std::string_view& text) {
    const auto seconds = take_digits(text, 10);
    if (!seconds) return std::nullopt;
    const TimePoint time = TimePoint(chrono::seconds(*seconds)) + take_fraction(text);
    const auto midnight = chrono::floor<chrono::days>(time);
    const chrono::year_month_day date(midnight);
    return Stamp{date.year(), date.month() / date.day(), time - midnight, chrono::minutes(0)};
}

std::optional<Stamp> take_stamp_led_by_name(std::string_view& text) {
    const std::string_view name = take_word(text);
    if (const auto* month = std::ranges::find(month_names, name); month != month_names.end())
        return take_classic_stamp(chrono::January + chrono::months(month - month_names.begin()), text);
    auto stamp = std::ranges::count(weekday_names, name) > 0 ? take_iso_stamp(text) : std::nullopt;
    if (!stamp || stamp->offset || !take(text, " ")) return stamp;
    // A name such as CET is taken to be that of the local zone.
    text.remove_prefix(std::min(text.find(' '), text.size()));
    return stamp;
}

chrono::seconds offset_at(chrono::sys_seconds time) {
    const std::time_t seconds = time.time_since_epoch().count();
    std::tm local{};
    if (::localtime_r(&seconds, &local) == nullptr) return {};
    return chrono::seconds(local.tm_gmtoff);
}

}  // namespace

std::optional<Stamp> take_stamp(std::string_view& text) {
    if (text.size() < 5) return std::nullopt;
    if (is_letter(text.front())) return take_stamp_led_by_name(text);
    return text[4] == '-' ? take_iso_stamp(text) : take_unix_stamp(text);
}

std::optional<TimePoint> LogCalendar::time_of(const Stamp& stamp) {
    if (!stamp.day.ok()) return std::nullopt;
    const chrono::year_month_day date = (stamp.year ? *stamp.year : year_of(stamp.day)) / stamp.day;
    if (!date.ok()) return std::nullopt;
    const TimePoint on_the_wall = chrono::sys_days(date) + stamp.time_of_day;
    if (const chrono::sys_seconds minute = chrono::floor<chrono::minutes>(on_the_wall);
        !stamp.offset && minute != minute_) {
        minute_ = minute;
        offset_ = local_offset(minute);
    }
    return last_ = on_the_wall - (stamp.offset ? *stamp.offset : offset_);
}

chrono::year LogCalendar::year_of(chrono::month_day day) const {
    // The margins allow for time zones, and for lines that are out of order rather than most of a year later.
    TimePoint latest = written_ + chrono::days(2);
    if (settled_) latest = std::clamp(latest, *settled_ + chrono::days(270), *settled_ + chrono::days(364));
    const chrono::year_month_day date(chrono::floor<chrono::days>(latest));
    return date.year() / day <= date ? date.year() : date.year() - chrono::years(1);
}

chrono::seconds LogCalendar::local_offset(chrono::sys_seconds on_the_wall) const {
    const chrono::seconds before = offset_at(on_the_wall - chrono::days(1));
    const chrono::seconds after = offset_at(on_the_wall + chrono::days(1));
    if (offset_at(on_the_wall - after) != after) return before;
    if (offset_at(on_the_wall - before) != before) return after;
    // When summer time ends, an hour comes twice. Take it for the second if the first would make the log's time run
    // backwards.
    return last_ && on_the_wall - before < *last_ - chrono::minutes(5) ? after : before;
}

}  // namespace mailweir::maillog
