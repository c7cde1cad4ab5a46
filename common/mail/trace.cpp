#include "common/mail/trace.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "common/net/network.hpp"

namespace mailweir {

std::string trace_word(std::string_view text) {
    std::string word(text.substr(0, 255));
    for (char& c : word)
        if (!is_word({&c, 1}, ".-_:[]")) c = '?';
    return word.empty() ? "unknown" : word;
}

std::string trace_client(std::string_view helo, std::string_view name, std::string_view address) {
    const auto parsed = Network::parse(address);
    return fmt::format("from {} ({} [{}{}])", trace_word(helo), trace_word(name),
                       parsed && !parsed->is_ipv4() ? "IPv6:" : "", parsed ? parsed->text() : "unknown");
}

}  // namespace mailweir
