// These classes write and read MessagePack one value at a time, for record.hpp. They build no tree of values, because
// that took a third of a release's time.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace mailweir {

class PackWriter {
public:
    void nil();
    void flag(bool value);
    void number(std::uint64_t value);
    void text(std::string_view value);
    // That many values, or pairs of them, must follow.
    void array(std::size_t length);
    void map(std::size_t length);

    std::string bytes;
};

// A lenient reading lets a struct have more or fewer members than its record, and a strict one does not.
enum class Reading : std::uint8_t { lenient, strict };

// Each method takes a value off the front. It throws BadValue if that is of another type, or is cut short.
class PackReader {
public:
    explicit PackReader(std::string_view bytes, Reading reading = Reading::lenient) : rest_(bytes), reading_(reading) {}

    // If the next value is nil, takes it and returns true. Otherwise takes nothing.
    bool nil();
    bool flag();
    std::uint64_t number();
    std::string_view text();
    std::size_t array();
    std::size_t map();
    // Skips one value of any type, with all that it contains.
    void skip();

    [[nodiscard]] bool at_end() const { return rest_.empty(); }
    [[nodiscard]] bool is_strict() const { return reading_ == Reading::strict; }

private:
    std::string_view rest_;
    Reading reading_;
};

}  // namespace mailweir
