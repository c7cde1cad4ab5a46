// TLS clients share these settings: TLS 1.2 or later, and a server certificate that a trusted authority has signed.
#pragma once

#include <memory>

#include "common/base/file.hpp"

namespace boost::asio::ssl {
class context;
}  // namespace boost::asio::ssl

namespace mailweir {

// The certificate authorities that are trusted. Copies share one OpenSSL context.
class TlsTrust {
public:
    // Loads them from a PEM file, or takes the system's if the path is empty. Throws BadValue.
    explicit TlsTrust(Path ca_file);

    [[nodiscard]] const Path& ca_file() const { return ca_file_; }
    [[nodiscard]] boost::asio::ssl::context& context() const { return *context_; }
    bool operator==(const TlsTrust& other) const { return ca_file_ == other.ca_file_; }

private:
    Path ca_file_;
    std::shared_ptr<boost::asio::ssl::context> context_;
};

}  // namespace mailweir
