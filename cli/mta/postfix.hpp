// A Postfix's settings, as its own postconf tells them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/mta/program.hpp"
#include "common/endpoint.hpp"

namespace mailweir {

struct PostfixValue {
    std::string written;
    std::string expanded;
};
using PostfixValues = std::map<std::string, PostfixValue, std::less<>>;

// A line of master.cf.
struct PostfixService {
    std::string name;
    std::string type;
    std::string daemon;
    bool is_private = false;
    bool chrooted = false;
    PostfixValues overrides;

    // "submission/inet"
    [[nodiscard]] std::string id() const { return name + '/' + type; }
    // The setting that names its milters, or "" if it has none.
    [[nodiscard]] std::string milter_setting() const;
    [[nodiscard]] bool is_on_loopback() const;
    // Whether it takes mail back from a content filter. That mail has been counted on its way in.
    [[nodiscard]] bool takes_filtered_mail() const;
};

class Postfix {
public:
    // The folder is that of main.cf; "" for the default instance. Throws Failure.
    explicit Postfix(Path folder);

    [[nodiscard]] const PostfixValue& main(std::string_view name) const;
    // Expanded, as the service sees it.
    [[nodiscard]] const std::string& setting(const PostfixService& service, std::string_view name) const;
    [[nodiscard]] const std::vector<PostfixService>& services() const { return services_; }
    [[nodiscard]] Path queue_directory() const { return main("queue_directory").expanded; }

    // The SMTP server that a relay's address leads to, or null.
    [[nodiscard]] const PostfixService* listener_at(const Endpoint& address) const;

    // One of Postfix's commands, for this instance.
    [[nodiscard]] Command command(const std::string& program, const Command& arguments) const;

private:
    Path folder_;
    PostfixValues main_;
    std::vector<PostfixService> services_;
};

}  // namespace mailweir
