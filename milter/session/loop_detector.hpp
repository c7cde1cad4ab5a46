// Asks the sidecar whether mail is one of its releases, come back through a listener that wrongly runs this milter.
// No answer means no: the mail is then limited like any other, which can delay it but not lose it.
#pragma once

#include <string>

#include "common/base/file.hpp"

namespace mailweir {

class LoopDetector {
public:
    explicit LoopDetector(Path sidecar_socket) : socket_(std::move(sidecar_socket)) {}

    [[nodiscard]] bool has_secret(const std::string& secret) const;
    [[nodiscard]] bool may_be_from(const std::string& sender) const;

private:
    Path socket_;
};

}  // namespace mailweir
