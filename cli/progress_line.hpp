// Shows how far a long command has got, on one line of standard error that is rewritten in place. It shows nothing
// unless standard error is a terminal, and the line is erased when the object is destroyed.
#pragma once

#include <string_view>

namespace mailweir {

class ProgressLine {
public:
    ProgressLine() = default;
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine();

    void show(std::string_view text);

private:
    bool shown_ = false;
};

}  // namespace mailweir
