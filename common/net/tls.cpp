#include "common/net/tls.hpp"

#include <boost/asio/ssl/context.hpp>
#include <fmt/format.h>

#include "common/base/failure.hpp"

namespace mailweir {

TlsTrust::TlsTrust(Path ca_file)
    : ca_file_(std::move(ca_file)),
      context_(std::make_shared<boost::asio::ssl::context>(boost::asio::ssl::context::tls_client)) {
    ::SSL_CTX_set_min_proto_version(context_->native_handle(), TLS1_2_VERSION);
    context_->set_verify_mode(boost::asio::ssl::verify_peer);
    try {
        if (ca_file_.empty())
            context_->set_default_verify_paths();
        else
            context_->add_certificate_authority(boost::asio::buffer(read_file(ca_file_)));
    } catch (const std::system_error& error) {
        throw BadValue(error.what());
    } catch (const boost::system::system_error&) {
        throw BadValue(fmt::format("{} holds no certificate in PEM form", ca_file_.native()));
    }
}

}  // namespace mailweir
