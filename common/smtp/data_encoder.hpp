// DataEncoder applies SMTP's dot-stuffing to content that comes in pieces of any size. No content can end the data
// early, even for a receiver that takes a bare CR or LF for a line end: a bare LF gets its CR, and a lone dot after a
// bare CR is doubled.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace mailweir {

class DataEncoder {
public:
    void encode(std::string_view content, std::string& out);
    // Appends the final dot, after a line end if the content lacks one.
    void finish(std::string& out);

private:
    enum class After : std::uint8_t { line_end, text, cr, cr_and_dot };
    After after_ = After::line_end;
};

}  // namespace mailweir
