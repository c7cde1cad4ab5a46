// The SMTP client streams a message from a Content, so that it need not know where mail is stored, nor have a whole
// message in memory.
#pragma once

#include <string>

#include "common/base/failure.hpp"

namespace mailweir {

// Both readers throw DamagedFile if the bytes are not those that were stored.
class Content {
public:
    virtual ~Content() = default;

    // Returns the header lines with the last one's line end, but no more than fit in 64 kB.
    [[nodiscard]] virtual std::string headers() const = 0;
    // Returns the next piece. Damage is reported no later than with the last one.
    virtual std::string read() = 0;
    [[nodiscard]] virtual bool at_end() const = 0;
};

}  // namespace mailweir
