#include "mta/postfix/postfix.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "mta/base/same_port.hpp"

namespace mailweir {
namespace {

// From lines of "name = value".
std::map<std::string, std::string, std::less<>> postconf_lines(const Command& command) {
    std::map<std::string, std::string, std::less<>> values;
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

// The line is from postconf -M. postconf -P cannot tell, as it merges the options of all entries for one service.
bool has_option(std::string_view line, const std::string& name) {
    return line.find("-o " + name + '=') != line.npos || line.find("-o {" + name + '=') != line.npos;
}

}  // namespace

std::vector<std::string_view> items_of(std::string_view list) {
    std::vector<std::string_view> items;
    for (auto start = list.find_first_not_of(item_separators); start != std::string_view::npos;) {
        std::size_t end = start;
        for (int depth = 0; end < list.size(); ++end) {
            if (depth == 0 && item_separators.find(list[end]) != std::string_view::npos) break;
            if (list[end] == '{') ++depth;
            if (list[end] == '}') --depth;
        }
        items.push_back(list.substr(start, end - start));
        start = list.find_first_not_of(item_separators, end);
    }
    return items;
}

bool refers_to(std::string_view text, std::string_view parameter) {
    const std::string reference = fmt::format("${}", parameter);
    for (auto at = text.find(reference); at != std::string_view::npos; at = text.find(reference, at + 1))
        if (!is_word(text.substr(at + reference.size(), 1), "_")) return true;
    return false;
}

std::string PostfixService::milter_setting() const {
    if (daemon == "smtpd") return "smtpd_milters";
    return daemon == "cleanup" ? "non_smtpd_milters" : "";
}

bool PostfixService::is_on_loopback() const {
    const auto colon = name.rfind(':');
    return type == "unix" || (colon != std::string::npos && is_loopback(name.substr(0, colon)));
}

bool PostfixService::listens_on(const Endpoint& address) const {
    const auto colon = name.rfind(':');
    const std::string host = colon == std::string::npos ? "" : name.substr(0, colon);
    return type == "inet" && is_same_port(address, host, name.substr(colon + 1));
}

std::string PostfixService::own(std::string_view setting) const {
    const auto found = overrides.find(setting);
    return found == overrides.end() ? "" : found->second.expanded;
}

Postfix::Postfix(Path folder) : folder_(std::move(folder)), main_(postconf_values(*this, {})) {
    main_text_ = read_file(main_cf());
    master_text_ = read_file(master_cf());
    const PostfixValues overrides = postconf_values(*this, {"-P"});
    const bool chroot_is_default = main("compatibility_level").expanded == "0";
    const std::string table = output_of(command("postconf", {"-M"}));
    for (const std::string_view line : split(table, '\n')) {
        std::vector<std::string_view> fields = split(line, ' ');
        std::erase(fields, "");
        if (fields.size() < 8) continue;
        // Of two entries for one service, Postfix uses the last.
        std::erase_if(services_, [&](const auto& other) { return other.name == fields[0] && other.type == fields[1]; });
        PostfixService& service = services_.emplace_back(
            PostfixService{.name = std::string(fields[0]),
                           .type = std::string(fields[1]),
                           .daemon = std::string(fields[7]),
                           .line = std::string(line),
                           .is_private = fields[2] != "n",
                           .chrooted = fields[4] == "y" || (fields[4] == "-" && chroot_is_default)});
        const std::string prefix = service.id() + '/';
        for (const auto& [name, value] : overrides)
            if (name.starts_with(prefix) && has_option(line, name.substr(prefix.size())))
                service.overrides.emplace(name.substr(prefix.size()), value);
    }
}

const PostfixValue& Postfix::main(std::string_view name) const {
    static const PostfixValue unset;
    const auto found = main_.find(name);
    return found == main_.end() ? unset : found->second;
}

PostfixVersion Postfix::version() const {
    return PostfixVersion::parse(main("mail_version").expanded).value_or(PostfixVersion());
}

// A service's -o also changes each setting of main.cf that names it, so postconf has to expand them all anew.
const std::string& Postfix::setting(const PostfixService& service, std::string_view name) const {
    if (service.overrides.empty()) return main(name).expanded;
    auto& values = expanded_[service.id()];
    if (values.empty()) {
        Command options{"-x"};
        for (const auto& [own, value] : service.overrides)
            options.insert(options.end(), {"-o", own + '=' + value.written});
        values = postconf_lines(command("postconf", options));
    }
    const auto found = values.find(name);
    return found == values.end() ? main(name).expanded : found->second;
}

bool Postfix::is_on(const PostfixService& service, std::string_view name) const {
    return equal_ignoring_case(setting(service, name), "yes");
}

bool Postfix::has_receive_option(const PostfixService& service, std::string_view word) const {
    return lower_case(setting(service, "receive_override_options")).find(word) != std::string::npos;
}

bool Postfix::is_in_main(std::string_view name) const {
    return line_in_main(name) > 0;
}

// Of several lines for one parameter, the last counts. 0 if there is none.
std::size_t Postfix::line_in_main(std::string_view name) const {
    const std::vector<std::string_view> lines = split(main_text_, '\n');
    for (std::size_t number = lines.size(); number > 0; --number)
        if (const std::string_view line = lines[number - 1];
            line.starts_with(name) && trim(line.substr(0, line.find('='))) == name)
            return number;
    return 0;
}

// The lines of the service's last entry by their numbers, without comments.
std::map<std::size_t, std::string_view> Postfix::lines_in_master(const PostfixService& service) const {
    std::map<std::size_t, std::string_view> lines;
    std::size_t number = 0;
    bool is_inside = false;
    for (const std::string_view line : split(master_text_, '\n')) {
        ++number;
        const std::vector<std::string_view> words = items_of(line);
        if (words.empty() || words.front().starts_with('#')) continue;
        if (words.front().data() == line.data()) {
            is_inside = words.size() > 1 && words[0] == service.name && words[1] == service.type;
            if (is_inside) lines.clear();
        }
        if (is_inside) lines.emplace(number, line);
    }
    return lines;
}

// The first line of the service that has this text.
std::size_t Postfix::line_in_master(const PostfixService& service, std::string_view text) const {
    for (const auto& [number, line] : lines_in_master(service))
        if (line.find(text) != std::string_view::npos) return number;
    return 0;
}

std::string Postfix::misread_option() const {
    for (const PostfixService& service : services_) {
        if (service.milter_setting().empty() && service.daemon != "pickup") continue;
        for (const auto& [number, line] : lines_in_master(service))
            for (const std::string_view word : items_of(line))
                if (word.starts_with("-o") && word.find('=') != std::string_view::npos)
                    return fmt::format("postconf misreads {} in master.cf line {}", word, number);
    }
    return "";
}

std::string Postfix::place_of(const PostfixService& service, std::string_view name) const {
    if (service.overrides.contains(name)) return fmt::format("master.cf line {}", line_in_master(service, name));
    return is_in_main(name) ? fmt::format("main.cf line {}", line_in_main(name)) : "Postfix's default";
}

std::string Postfix::place_of(const PostfixService& service) const {
    return fmt::format("master.cf line {}", line_in_master(service, service.name));
}

const PostfixService* Postfix::unix_service(std::string_view name) const {
    const auto found = std::ranges::find(services_, std::string(name) + "/unix", &PostfixService::id);
    return found == services_.end() ? nullptr : &*found;
}

const PostfixService* Postfix::listener_at(const Endpoint& address) const {
    const auto found = std::ranges::find_if(services_, [&](const PostfixService& service) {
        if (service.daemon != "smtpd") return false;
        if (service.type == "unix")
            return address.path == queue_directory() / (service.is_private ? "private" : "public") / service.name;
        return service.listens_on(address);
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
