// An MxResolver looks up MX records with c-ares, on a thread of its own. It has a limited number of queries in flight,
// and the others wait their turn. Urgent ones go first and have room of their own, so that one message for a thousand
// dead domains holds up no other mail.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "providers/dns/settings.hpp"

namespace mailweir {

struct MxAnswer {
    std::vector<std::string> hosts;  // the most preferred ones, normalised; none for no MX, a null MX or no such domain
    Duration ttl{};
    std::string trouble;  // if not empty, there is no answer
};

class MxResolver {
public:
    // It is called on the resolver's thread, once for each domain that was asked for.
    using OnAnswer = std::function<void(const std::string& domain, MxAnswer)>;

    // Throws std::runtime_error.
    MxResolver(const DnsSettings& settings, OnAnswer on_answer);
    MxResolver(const MxResolver&) = delete;
    MxResolver& operator=(const MxResolver&) = delete;
    // Queries that are not answered yet never are.
    ~MxResolver();

    // Returns at once, and false if too many are waiting. Any thread may call it.
    bool ask(std::string domain, bool is_urgent);

private:
    class Channel;
    std::unique_ptr<Channel> channel_;
};

}  // namespace mailweir
