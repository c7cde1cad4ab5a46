// Reads the settings and services of one Postfix instance. The values come from that Postfix's own postconf, so they
// have its defaults and its way of expanding $names. An object is a snapshot: it changes nothing, and does not notice
// later changes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/mail/postfix_version.hpp"
#include "common/net/endpoint.hpp"
#include "mta/base/program.hpp"

namespace mailweir {

constexpr std::string_view item_separators = ", \t";

// The items of a setting that is a list, without their separators. Braces keep one together.
std::vector<std::string_view> items_of(std::string_view list);

// Whether the text has "$parameter".
bool refers_to(std::string_view text, std::string_view parameter);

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
    std::string line;  // all of it
    bool is_private = false;
    bool chrooted = false;
    PostfixValues overrides;

    // "submission/inet"
    [[nodiscard]] std::string id() const { return name + '/' + type; }
    // The setting that names its milters, or "" if it has none.
    [[nodiscard]] std::string milter_setting() const;
    [[nodiscard]] bool is_on_loopback() const;
    // Whether it is an inet service that a connection to this address would reach.
    [[nodiscard]] bool listens_on(const Endpoint& address) const;
    // What its own -o sets, expanded; or "".
    [[nodiscard]] std::string own(std::string_view setting) const;
};

class Postfix {
public:
    // The folder is that of main.cf; "" for the default instance. Throws Failure.
    explicit Postfix(Path folder);

    [[nodiscard]] const PostfixValue& main(std::string_view name) const;
    [[nodiscard]] PostfixVersion version() const;
    // Whether this version has the parameter, or main.cf defines it.
    [[nodiscard]] bool knows(std::string_view name) const { return main_.contains(name); }
    // Expanded, as the service sees it.
    [[nodiscard]] const std::string& setting(const PostfixService& service, std::string_view name) const;
    [[nodiscard]] bool is_on(const PostfixService& service, std::string_view name) const;
    // Whether this word, such as no_milters, is among the service's receive_override_options.
    [[nodiscard]] bool has_receive_option(const PostfixService& service, std::string_view word) const;
    // Whether main.cf has a line for it. postconf does not list a parameter that nothing uses.
    [[nodiscard]] bool is_in_main(std::string_view name) const;
    // The file and line that give the service this setting, such as "master.cf line 12"; or "Postfix's default".
    [[nodiscard]] std::string place_of(const PostfixService& service, std::string_view name) const;
    // The file and line where the service begins.
    [[nodiscard]] std::string place_of(const PostfixService& service) const;

    // Postfix's daemons take "-oname=value" without a blank, but postconf cuts it apart at each further "o", and writes
    // it back so. Returns a sentence that names such an option of a service that takes mail in, or "".
    [[nodiscard]] std::string misread_option() const;

    [[nodiscard]] Path main_cf() const { return Path(main("config_directory").expanded) / "main.cf"; }
    [[nodiscard]] Path master_cf() const { return Path(main("config_directory").expanded) / "master.cf"; }
    [[nodiscard]] const std::vector<PostfixService>& services() const { return services_; }
    [[nodiscard]] Path queue_directory() const { return main("queue_directory").expanded; }

    // The Unix service of that name, or null.
    [[nodiscard]] const PostfixService* unix_service(std::string_view name) const;
    // The SMTP server that a relay's address leads to, or null.
    [[nodiscard]] const PostfixService* listener_at(const Endpoint& address) const;

    // One of Postfix's commands, for this instance.
    [[nodiscard]] Command command(const std::string& program, const Command& arguments) const;

private:
    [[nodiscard]] std::size_t line_in_main(std::string_view name) const;
    [[nodiscard]] std::map<std::size_t, std::string_view> lines_in_master(const PostfixService& service) const;
    [[nodiscard]] std::size_t line_in_master(const PostfixService& service, std::string_view text) const;

    Path folder_;
    PostfixValues main_;
    std::string main_text_;
    std::string master_text_;
    mutable std::map<std::string, std::map<std::string, std::string, std::less<>>> expanded_;  // by service ID
    std::vector<PostfixService> services_;
};

}  // namespace mailweir
