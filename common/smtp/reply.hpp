// ReplyParser takes SMTP replies from a stream of bytes. It does no I/O, and its memory is bounded whatever the relay
// sends.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/failure.hpp"

namespace mailweir {

struct Reply {
    int code = 0;
    std::vector<std::string> lines;

    // True only for 25x, so that a greeting (220) or a goodbye (221) is never taken for acceptance.
    [[nodiscard]] bool is_success() const { return code / 10 == 25; }
    [[nodiscard]] bool is_refusal() const { return code >= 400; }
    [[nodiscard]] bool is_permanent() const { return code / 100 == 5; }
    // Returns the reply's enhanced status code (RFC 3463), or one such as "4.0.0" if it has none.
    [[nodiscard]] std::string status() const;
    // The code and all lines, as one bounded line of printable ASCII.
    [[nodiscard]] std::string text() const;
};

class ReplyParser {
public:
    static constexpr std::size_t max_reply_size = 64U << 10U;

    void feed(std::string_view bytes) { input_ += bytes; }
    // Returns nothing until a whole reply has been fed. Throws StreamError if it is malformed or too long.
    std::optional<Reply> next();
    [[nodiscard]] bool has_input() const { return !input_.empty(); }

private:
    std::string input_;
    Reply reply_;
    std::size_t reply_size_ = 0;
};

}  // namespace mailweir
