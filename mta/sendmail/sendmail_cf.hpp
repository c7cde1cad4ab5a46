// Parses a sendmail.cf into its listeners, filters, headers and rulesets, and works out which lines it needs for held
// mail to be treated as other mail is. `mailweir setup sendmail` prints those lines and `mailweir doctor` looks for
// them, both from this one model. Errors are thrown as Failure.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/config.hpp"

namespace mailweir {

constexpr std::string_view default_sendmail_cf = "/etc/mail/sendmail.cf";

// This is a line with its continuation lines, less the letter or the name that it begins with.
struct CfLine {
    std::size_t number = 0;
    std::string text;
};

struct SendmailDaemon {
    std::size_t line = 0;
    std::string name;
    std::string host;  // "" for every address
    std::string port;
    bool is_ipv6 = false;
    std::string modifiers;
    std::string delivery_mode;  // its first letter
    std::vector<std::string> filters;

    // Whether released mail comes back by it.
    [[nodiscard]] bool is_way_back(const Config& config) const;
};

struct SendmailRuleset {
    std::size_t line = 0;
    std::string declaration;  // "name", "number" or "name=number"
    std::vector<CfLine> rules;
};

class SendmailCf {
public:
    explicit SendmailCf(const Path& file);

    // Returns "FILE:LINE".
    [[nodiscard]] std::string place(std::size_t line) const;
    [[nodiscard]] const std::vector<SendmailDaemon>& daemons() const { return daemons_; }
    [[nodiscard]] const std::vector<CfLine>& added_headers() const { return added_headers_; }
    [[nodiscard]] std::optional<CfLine> option(std::string_view name) const;
    [[nodiscard]] const SendmailRuleset* ruleset(std::string_view name) const;
    [[nodiscard]] std::optional<Endpoint> filter_address(const std::string& name) const;
    [[nodiscard]] bool is_mailweir(const std::string& filter, const Config& config) const;

    // Returns the rulesets that could refuse, discard or quarantine mail at its release, though they had let it in.
    [[nodiscard]] std::vector<const SendmailRuleset*> checks_to_skip() const;
    // Returns the rules that end a ruleset at once for loopback clients of this listener, and else change nothing.
    [[nodiscard]] std::vector<std::string> skip_rules(std::string_view listener, bool is_ipv6) const;
    [[nodiscard]] bool is_skipped(const SendmailRuleset& check, const SendmailDaemon& listener) const;
    // Returns the rulesets that rewrite addresses and choose the route or the queue.
    [[nodiscard]] std::vector<const SendmailRuleset*> routing() const;
    // Returns a macro in the text whose value at a release is not the one that the client's session gave it, or "".
    [[nodiscard]] std::string session_macro_in(std::string_view text) const;

    // Returns Sendmail's Received header if it may show less of the client than mailweir's own would.
    [[nodiscard]] std::optional<CfLine> private_received() const;
    // Returns the value for {mailweir_received}, as sendmail.mc spells it.
    [[nodiscard]] std::string received_for_mc() const;
    [[nodiscard]] bool shares_received() const;

private:
    void read_option(const CfLine& line, std::vector<CfLine>& daemon_lines);
    void read_header(CfLine line);
    void read_mailer(std::string_view text);
    SendmailRuleset& declare_ruleset(const CfLine& line);
    [[nodiscard]] std::vector<const SendmailRuleset*> called_from(std::vector<std::string> names) const;
    [[nodiscard]] std::vector<std::string> check_names() const;
    [[nodiscard]] bool has_only_constant_checks() const;

    Path file_;
    std::map<std::string, CfLine> options_;  // by their names in lower case
    std::map<std::string, std::string> filter_sockets_;
    std::vector<SendmailDaemon> daemons_;
    std::map<std::string, SendmailRuleset, std::less<>> rulesets_;
    std::map<std::string, std::string, std::less<>> ruleset_names_;  // by their numbers
    std::vector<std::string> header_checks_;
    std::vector<std::string> mailer_rulesets_;
    std::vector<CfLine> added_headers_;
    std::set<std::string> stored_macros_;  // those that the checks set
    CfLine received_;
    std::string shared_received_;
};

// Returns the loopback address and port of a daemon that asks mailweir, and takes plain SMTP without a login.
Endpoint sendmail_way_in(const Path& cf_file, const Config& config);

}  // namespace mailweir
