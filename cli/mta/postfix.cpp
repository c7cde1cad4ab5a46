#include "cli/mta/postfix.hpp"

#include <algorithm>

#include "cli/mta/same_port.hpp"
#include "common/text.hpp"

namespace mailweir {
namespace {

// From lines of "name = value".
std::map<std::string, std::string> postconf_lines(const Command& command) {
    std::map<std::string, std::string> values;
    const std::string output = output_of(command);
    for (const std::string_view line : split(output, '\n'))
        if (const auto equals = line.find(" ="); equals != std::string_view::npos)
            values.emplace(line.substr(0, equals), trim(line.substr(equals + 2)));
    return values;
}

PostfixValues postconf_values(const Postfix& postfix, Command options) {
    PostfixValues values;
    for (auto& [name, value] : postconf_lines(postfix.command("postconf", options))) values[name].written = value;
    options.emplace_back("-x");
    for (auto& [name, value] : postconf_lines(postfix.command("postconf", options))) values[name].expanded = value;
    return values;
}

}  // namespace

std::string PostfixService::milter_setting() const {
    if (daemon == "smtpd") return "smtpd_milters";
    return daemon == "cleanup" ? "non_smtpd_milters" : "";
}

bool PostfixService::is_on_loopback() const {
    const auto colon = name.rfind(':');
    return type == "unix" || (colon != std::string::npos && is_loopback(name.substr(0, colon)));
}

bool PostfixService::takes_filtered_mail() const {
    const auto filter = overrides.find("content_filter");
    return daemon == "smtpd" && is_on_loopback() && filter != overrides.end() && filter->second.expanded.empty();
}

Postfix::Postfix(Path folder) : folder_(std::move(folder)), main_(postconf_values(*this, {})) {
    const PostfixValues overrides = postconf_values(*this, {"-P"});
    const bool chroot_is_default = main("compatibility_level").expanded == "0";
    const std::string table = output_of(command("postconf", {"-M"}));
    for (const std::string_view line : split(table, '\n')) {
        std::vector<std::string_view> fields = split(line, ' ');
        std::erase(fields, "");
        if (fields.size() < 8) continue;
        PostfixService& service = services_.emplace_back(
            PostfixService{.name = std::string(fields[0]),
                           .type = std::string(fields[1]),
                           .daemon = std::string(fields[7]),
                           .is_private = fields[2] != "n",
                           .chrooted = fields[4] == "y" || (fields[4] == "-" && chroot_is_default)});
        const std::string prefix = service.id() + '/';
        for (const auto& [name, value] : overrides)
            if (name.starts_with(prefix)) service.overrides.emplace(name.substr(prefix.size()), value);
    }
}

const PostfixValue& Postfix::main(std::string_view name) const {
    static const PostfixValue unset;
    const auto found = main_.find(name);
    return found == main_.end() ? unset : found->second;
}

const std::string& Postfix::setting(const PostfixService& service, std::string_view name) const {
    const auto own = service.overrides.find(name);
    return (own == service.overrides.end() ? main(name) : own->second).expanded;
}

const PostfixService* Postfix::listener_at(const Endpoint& address) const {
    const auto found = std::ranges::find_if(services_, [&](const PostfixService& service) {
        if (service.daemon != "smtpd") return false;
        if (service.type == "unix")
            return address.path == queue_directory() / (service.is_private ? "private" : "public") / service.name;
        const auto colon = service.name.rfind(':');
        const std::string host = colon == std::string::npos ? "" : service.name.substr(0, colon);
        return service.type == "inet" && is_same_port(address, host, service.name.substr(colon + 1));
    });
    return found == services_.end() ? nullptr : &*found;
}

Command Postfix::command(const std::string& program, const Command& arguments) const {
    Command whole{program};
    if (!folder_.empty()) whole.insert(whole.end(), {"-c", folder_});
    whole.insert(whole.end(), arguments.begin(), arguments.end());
    return whole;
}

}  // namespace mailweir
