#include "mta/doctor/postfix_doctor.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "mta/base/access.hpp"
#include "mta/postfix/postfix_plan.hpp"
#include "mta/postfix/proxy_filter.hpp"

namespace mailweir {
namespace {

// Whether some mail from the sendmail command could meet the rule.
bool may_catch_local_mail(const Rule& rule, const AddressOptions& options) {
    const Message local{.sender = "root@localhost", .client = "127.0.0.1", .listener_port = "0", .local = true};
    const Origin origin(local, options);
    const auto is_login = [](const KeyField& field) { return field.name().starts_with("user"); };
    Rule any_sender = rule;
    for (Condition* condition : {&any_sender.when, &any_sender.exempt}) {
        condition->sender.reset();
        condition->bounce.reset();
    }
    return any_sender.applies_to(origin, false) && std::ranges::none_of(rule.per, is_login);
}

class PostfixDoctor {
public:
    using Role = PostfixSite::Role;

    PostfixDoctor(const PostfixSite& site, Findings& findings)
        : site_(site),
          postfix_(site.postfix()),
          config_(site.config()),
          ours_(site.ours()),
          findings_(findings),
          ways_in_(site.with_role(Role::way_in)) {}

    void check_syntax() {
        findings_.check("syntax");
        if (const std::string trouble = postfix_.misread_option(); !trouble.empty())
            findings_.problem(trouble + ", so what is said of that service here may be wrong",
                              fmt::format("put a blank after the -o, and run: {}", run_setup));
    }

    void check_coverage() {
        findings_.check("bypass", "Every way into Postfix asks mailweir");
        for (const PostfixService* service : ways_in_) {
            const std::string lead =
                service->daemon == "pickup" ? service->id() + " (the sendmail command)" : service->id();
            if (ours_.in(site_.milters_of(*service)).empty())
                findings_.problem(fmt::format("{} bypasses mailweir: it is not in its {}", lead,
                                              site_.milter_client_of(*service).milter_setting()),
                                  run_setup);
            else if (postfix_.has_receive_option(*service, "no_milters"))
                findings_.problem(fmt::format("{} bypasses mailweir: its receive_override_options has no_milters ({})",
                                              lead, postfix_.place_of(*service, "receive_override_options")),
                                  "remove no_milters there");
            for (const TableRule& rule : rules_in_tables(site_.content_checks_of(*service))) {
                if (rule.action == "pass")
                    findings_.warning(rule.place + " says PASS, so mail that it matches bypasses mailweir",
                                      "write DUNNO there, or make sure that no sender can write what it matches");
                if (rule.action == "redirect")
                    findings_.warning(rule.place + " says REDIRECT, so mail that it matches bypasses mailweir",
                                      "if that address is at another site, redirect in an access table instead");
            }
        }
        for (const ProxiedService& one : proxied_ways_in(site_)) {
            const std::string mend = fmt::format("{}\nThen run: {}", one.mend, run_setup);
            one.takes_logins ? findings_.problem(one.effect, mend) : findings_.warning(one.effect, mend);
        }
        if (!postfix_.main("smtpd_milter_maps").expanded.empty())
            findings_.warning("Clients that are in smtpd_milter_maps bypass mailweir, unless their entry names it",
                              fmt::format("end those entries with {}", ours_.address()));
    }

    // The config can tell neither who may reach a port, nor where a filter hands outsiders' mail back.
    void check_identities() {
        if (config_.rules.identities.empty()) return;
        findings_.check("identity", "No outsider's mail comes in by a way that an [[identity]] trusts");
        const bool has_proxy = !proxied_ways_in(site_).empty();
        for (const PostfixService* service : ways_in_) {
            if (service->daemon != "smtpd" || !site_.asks_mailweir(*service)) continue;
            const bool may_be_way_back = has_proxy && service->is_on_loopback();
            if (!may_be_way_back && is_closed_to_outsiders(*service)) continue;
            const Message mail{.client = may_be_way_back ? "127.0.0.1" : "",
                               .listener_name = postfix_.setting(*service, "milter_macro_daemon_name"),
                               .listener_port = service->name.substr(service->name.rfind(':') + 1)};
            if (may_trust(config_.rules.identities, mail))
                findings_.problem(
                    fmt::format("An [[identity]] trusts {}, so outsiders can name any login: {}", service->id(),
                                may_be_way_back ? "their mail may come back there from the smtpd_proxy_filter"
                                                : "it is open to them"),
                    may_be_way_back ? fmt::format(R"(give it exempt = {{ listener = ["{}"] }})", mail.listener_port)
                                    : "name the client in its when, or have the service listen on loopback");
        }
    }

    void check_order() {
        findings_.check("order", "No milter comes after mailweir");
        for (const PostfixService* service : ways_in_) {
            const std::string& list = site_.milters_of(*service);
            const std::size_t times = ours_.in(list).size();
            if (times > 1)
                findings_.problem(service->id() + " asks mailweir twice, so its mail is counted twice", run_setup);
            else if (times == 1 && !ours_.is(items_of(list).back()))
                findings_.problem(fmt::format("{} runs {} after mailweir, and held mail would bypass it", service->id(),
                                              items_of(list).back()),
                                  run_setup);
        }
    }

    void check_protocol() {
        findings_.check("protocol", "Postfix shows mailweir each header as it is");
        for (const PostfixService* service : ways_in_) {
            const PostfixService& client = site_.milter_client_of(*service);
            for (const std::string_view item : ours_.in(site_.milters_of(*service)))
                if (postfix_.setting(client, "milter_protocol") != "6" &&
                    without_blanks(item).find("protocol=6") == std::string::npos)
                    findings_.problem(
                        fmt::format("With the milter_protocol of {}, a hold changes the space in headers, "
                                    "and can break their signatures",
                                    postfix_.place_of(client, "milter_protocol")),
                        run_setup);
        }
    }

    void check_socket() {
        const Path& socket = config_.listener.socket.path;
        const std::string& owner = postfix_.main("mail_owner").expanded;
        if (socket.empty() || !std::filesystem::exists(socket)) return;
        findings_.check("socket", "Postfix can reach the milter's socket");
        if (!may_connect(owner, socket))
            findings_.problem(
                fmt::format("The user {} has no permission for {}", owner, socket.native()),
                fmt::format(
                    R"(chgrp {0} {1}; chmod 2750 {1}; leave [milter] socket_mode at "0660"; restart the milter)", owner,
                    socket.parent_path().native()));
        for (const PostfixService* way_in : ways_in_) {
            const PostfixService& service = site_.milter_client_of(*way_in);
            for (const std::string_view item : ours_.in(site_.milters_of(*way_in)))
                if (!ours_.is_reached_by(item, service))
                    findings_.problem(fmt::format("{} runs {} a chroot, where {} leads nowhere", service.id(),
                                                  service.chrooted ? "in" : "outside", item),
                                      fmt::format("keep [milter] socket under {}, and run: {}",
                                                  postfix_.queue_directory().native(), run_setup));
        }
    }

    void check_listeners() {
        for (const PostfixService* service : site_.with_role(Role::listener)) {
            const Relay& relay = site_.relay_of(*service);
            const std::string lead = "The listener " + service->id();
            findings_.check("listener", lead + " runs no milters, and is closed to local users");
            if (!site_.milters_of(*service).empty() && !postfix_.has_receive_option(*service, "no_milters"))
                findings_.problem(lead + (ours_.in(site_.milters_of(*service)).empty()
                                              ? " runs milters, which would sign or scan released mail again"
                                              : " runs mailweir, so released mail cannot get through"),
                                  mend_by({"-P", service->id() + "/smtpd_milters="}));
            if (service->type == "inet")
                findings_.problem(lead + " is a TCP port, where any local user can send past mailweir",
                                  fmt::format("give relay {} the address unix:{}, and run: {}", relay.name,
                                              (postfix_.queue_directory() / "public/mailweir").native(), run_setup));
            else if (may_connect("nobody", relay.address.path))
                findings_.problem(lead + " is open to local users, who can send past mailweir as any client",
                                  "postfix set-permissions");
            if (postfix_.has_receive_option(*service, "no_address_mappings"))
                findings_.warning(lead + " has no_address_mappings, but held recipients are not yet expanded",
                                  "remove it, unless a content filter's way back maps addresses");
        }
    }

    void check_ways_back() {
        findings_.check("content_filter", "No content filter's way back has mail counted again");
        for (const PostfixService* service : site_.with_role(Role::way_back)) {
            if (site_.asks_mailweir(*service))
                findings_.problem(fmt::format("{} ({}) takes mail back from a content filter, and has it counted again",
                                              service->id(), postfix_.place_of(*service)),
                                  run_setup);
        }
        if (postfix_.is_in_main(other_milters_parameter) &&
            postfix_.main(other_milters_parameter).written != other_milters(site_))
            findings_.problem("A content filter's way back no longer has the other milters of smtpd_milters",
                              run_setup);
        for (const std::string& filter : site_.content_filters())
            if (const PostfixService* transport = postfix_.unix_service(filter.substr(0, filter.find(':')));
                transport != nullptr && transport->daemon == "pipe")
                check_pipe_filter(*transport);
    }

    // Postfix 3.7 is known to remove a recipient whatever this setting says.
    void check_original_recipient() {
        findings_.check("original_recipient", "Postfix can hand over single recipients");
        if (!site_.can_have_twins() && !equal_ignoring_case(postfix_.main("enable_original_recipient").expanded, "yes"))
            findings_.problem(
                "With enable_original_recipient = no, a held recipient may get the mail at once, and again on release",
                mend_by({"-e", "enable_original_recipient = yes"}));
    }

private:
    // Such a filter mostly hands its mail back with the sendmail command, where nothing sets it apart from new mail.
    void check_pipe_filter(const PostfixService& pipe) {
        const bool is_certain = pipe.line.find("sendmail") != std::string::npos;
        if (may_trust(config_.rules.identities, {.client = "127.0.0.1", .listener_port = "0", .local = true})) {
            std::string detail = fmt::format(
                "The content filter {} ({}) {} outsiders' mail back with the sendmail command, which an [[identity]] "
                "trusts to name any login",
                pipe.name, postfix_.place_of(pipe), is_certain ? "hands" : "may hand");
            const char* mend = "give the identity exempt = { local = true }, or have the filter hand mail back by SMTP";
            is_certain ? findings_.problem(detail, mend) : findings_.warning(detail, mend);
        }
        for (const Rule* rule : rules_for_local_mail()) {
            std::string detail = fmt::format(
                "The content filter {} ({}) {} mail back with the sendmail command, so rule {} counts it again",
                pipe.name, postfix_.place_of(pipe), is_certain ? "hands" : "may hand", rule->name);
            const char* mend = "give the rule exempt = { local = true }, or have the filter hand mail back by SMTP";
            is_certain ? findings_.problem(detail, mend) : findings_.warning(detail, mend);
        }
    }

    [[nodiscard]] std::vector<const Rule*> rules_for_local_mail() const {
        std::vector<const Rule*> rules;
        const auto is_counted = [&](const PostfixService* way) {
            return way->daemon == "pickup" && site_.asks_mailweir(*way);
        };
        if (std::ranges::none_of(ways_in_, is_counted)) return rules;
        for (const Rule& rule : config_.rules.list)
            if (may_catch_local_mail(rule, config_.rules.addresses)) rules.push_back(&rule);
        return rules;
    }

    [[nodiscard]] std::string mend_by(const Command& edit) const {
        return shell_words(postfix_.command("postconf", edit)) + "; " +
               shell_words(postfix_.command("postfix", {"reload"}));
    }

    const PostfixSite& site_;
    const Postfix& postfix_;
    const Config& config_;
    const OurMilter& ours_;
    Findings& findings_;
    std::vector<const PostfixService*> ways_in_;
};

}  // namespace

void examine_postfix(const PostfixSite& site, Findings& findings) {
    PostfixDoctor doctor(site, findings);
    doctor.check_syntax();
    doctor.check_coverage();
    doctor.check_identities();
    doctor.check_order();
    doctor.check_protocol();
    doctor.check_socket();
    doctor.check_listeners();
    examine_twins(site, findings);
    doctor.check_ways_back();
    doctor.check_original_recipient();
    examine_limits_of_a_hold(site, findings);
}

}  // namespace mailweir
