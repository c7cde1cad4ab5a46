// LoopDetector asks the sidecar whether a message is one of its own releases, which has come back through a listener
// that wrongly runs this milter. Each call blocks, with a timeout of one second. No answer means no: the mail is then
// limited like any other, which can delay it but not lose it.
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
