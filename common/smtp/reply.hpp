// SMTP replies, and the parser that takes them from a stream in bounded memory.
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

    // Neither a greeting nor a goodbye is one.
    [[nodiscard]] bool is_success() const { return code / 10 == 25; }
    [[nodiscard]] bool is_refusal() const { return code >= 400; }
    [[nodiscard]] bool is_permanent() const { return code / 100 == 5; }
    // RFC 3463's, or the general one of the code's class.
    [[nodiscard]] std::string status() const;
    // The code and all lines, as one bounded line of printable ASCII.
    [[nodiscard]] std::string text() const;
};

class ReplyParser {
public:
    static constexpr std::size_t max_reply_size = 64U << 10U;

    void feed(std::string_view bytes) { input_ += bytes; }
    // Nothing until a whole reply has been fed. Throws StreamError.
    std::optional<Reply> next();
    [[nodiscard]] bool has_input() const { return !input_.empty(); }

private:
    std::string input_;
    Reply reply_;
    std::size_t reply_size_ = 0;
};

}  // namespace mailweir
