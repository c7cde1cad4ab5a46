#pragma once

#include <memory>

#include "common/base/file.hpp"

namespace boost::asio::ssl {
class context;
}

namespace mailweir {

// The authorities that may vouch for a server. Copies share them.
class TlsTrust {
public:
    // From a PEM file, or the system's if the path is empty. Throws BadValue.
    explicit TlsTrust(Path ca_file);

    [[nodiscard]] const Path& ca_file() const { return ca_file_; }
    [[nodiscard]] boost::asio::ssl::context& context() const { return *context_; }
    bool operator==(const TlsTrust& other) const { return ca_file_ == other.ca_file_; }

private:
    Path ca_file_;
    std::shared_ptr<boost::asio::ssl::context> context_;
};

}  // namespace mailweir
