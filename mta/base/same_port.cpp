#include "mta/base/same_port.hpp"

#include <netdb.h>

#include "common/base/text.hpp"
#include "common/net/network.hpp"

namespace mailweir {
namespace {

std::string bare_host(std::string_view host) {
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    return lower_case(host);
}

bool is_this_machine(std::string_view host) {
    return host.empty() || host == "0.0.0.0" || host == "::" || is_loopback(host);
}

}  // namespace

bool is_loopback(std::string_view host) {
    const std::string bare = bare_host(host);
    return bare == "localhost" || is_loopback_address(bare);
}

bool is_same_port(const Endpoint& ours, std::string_view host, const std::string& port) {
    if (ours.is_unix()) return false;
    const servent* named = ::getservbyname(port.c_str(), "tcp");  // NOLINT(concurrency-mt-unsafe): one thread
    if (named != nullptr ? named->s_port != htons(ours.port) : parse_number(port) != ours.port) return false;
    return bare_host(host) == bare_host(ours.host) || (is_this_machine(host) && is_this_machine(ours.host));
}

}  // namespace mailweir
