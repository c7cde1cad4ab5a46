#include <fmt/format.h>

#include "cli/mta/access.hpp"
#include "cli/mta/doctor.hpp"
#include "cli/mta/milter_list.hpp"
#include "common/text.hpp"

namespace mailweir {
namespace {

constexpr const char* run_setup = "mailweir setup postfix --apply";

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
    PostfixDoctor(const Path& folder, const Config& config, Findings& findings)
        : postfix_(folder),
          config_(config),
          findings_(findings),
          ours_(config.listener.socket, postfix_.queue_directory()) {
        for (const Relay& relay : config.queue.relays)
            if (const PostfixService* listener = postfix_.listener_at(relay.address)) listeners_[listener] = &relay;
        for (const PostfixService& service : postfix_.services())
            if (!service.milter_setting().empty() && !listeners_.contains(&service) && !service.takes_filtered_mail())
                entrances_.push_back(&service);
    }

    void check_coverage() {
        findings_.check("bypass", "Every way into Postfix asks mailweir");
        for (const PostfixService* service : entrances_) {
            const std::string lead =
                service->daemon == "cleanup" ? service->id() + " (the sendmail command)" : service->id();
            if (ours_.in(milters_of(*service)).empty())
                findings_.problem(
                    fmt::format("{} bypasses mailweir: it is not in its {}", lead, service->milter_setting()),
                    run_setup);
            else if (skips_milters(*service))
                findings_.problem(lead + " bypasses mailweir: its receive_override_options has no_milters",
                                  "remove no_milters there");
            else if (service->daemon == "smtpd" && !postfix_.setting(*service, "smtpd_proxy_filter").empty())
                findings_.problem(
                    lead + " shows mailweir no content, since it has an smtpd_proxy_filter",
                    "run the milters on the service that takes mail back from that filter, or use a content_filter");
        }
        if (!postfix_.main("smtpd_milter_maps").expanded.empty())
            findings_.warning("Clients that are in smtpd_milter_maps bypass mailweir, unless their entry names it",
                              fmt::format("end those entries with {}", ours_.address()));
    }

    void check_order() {
        findings_.check("order", "No milter comes after mailweir");
        for (const PostfixService* service : entrances_) {
            const std::string& list = milters_of(*service);
            const std::size_t times = ours_.in(list).size();
            if (times > 1)
                findings_.problem(service->id() + " asks mailweir twice, so its mail is counted twice", run_setup);
            else if (times == 1 && !ours_.is(items_of(list).back()))
                findings_.problem(fmt::format("{} runs {} after mailweir, and held mail would bypass it", service->id(),
                                              items_of(list).back()),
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
        for (const PostfixService* service : entrances_)
            for (const std::string_view item : ours_.in(milters_of(*service)))
                if (!ours_.is_reached_by(item, *service))
                    findings_.problem(fmt::format("{} runs {} a chroot, where {} leads nowhere", service->id(),
                                                  service->chrooted ? "in" : "outside", item),
                                      fmt::format("keep [milter] socket under {}, and run: {}",
                                                  postfix_.queue_directory().native(), run_setup));
    }

    void check_listeners() {
        for (const auto& [service, relay] : listeners_) {
            const std::string lead = "The listener " + service->id();
            findings_.check("listener", lead + " runs no milters, and is closed to local users");
            if (!milters_of(*service).empty() && !skips_milters(*service))
                findings_.problem(lead + (ours_.in(milters_of(*service)).empty()
                                              ? " runs milters, which would sign or scan released mail again"
                                              : " runs mailweir, so released mail cannot get through"),
                                  mend_by_setting(*service, "smtpd_milters", ""));
            if (service->type == "inet")
                findings_.problem(lead + " is a TCP port, where any local user can send past mailweir",
                                  fmt::format("give relay {} the address unix:{}, and run: {}", relay->name,
                                              (postfix_.queue_directory() / "public/mailweir").native(), run_setup));
            else if (may_connect("nobody", relay->address.path))
                findings_.problem(lead + " is open to local users, who can send past mailweir as any client",
                                  "postfix set-permissions");
            if (postfix_.setting(*service, "receive_override_options").find("no_address_mappings") != std::string::npos)
                findings_.warning(lead + " has no_address_mappings, but held recipients are not yet expanded",
                                  "remove it, unless a content filter's way back maps addresses");
        }
    }

    void check_content_filters() {
        findings_.check("content_filter", "Released mail skips no content filter");
        for (const PostfixService& service : postfix_.services()) {
            const std::string& filter = postfix_.setting(service, "content_filter");
            const bool is_entrance = service.daemon == "smtpd" && std::ranges::count(entrances_, &service) > 0;
            for (const auto& [listener, relay] : listeners_)
                if ((is_entrance || service.daemon == "pickup") && !filter.empty() &&
                    postfix_.setting(*listener, "content_filter").empty())
                    findings_.problem(
                        fmt::format("Mail that is held at {} would skip its content_filter", service.id()),
                        mend_by_setting(*listener, "content_filter", filter));
            if (service.takes_filtered_mail() && !listeners_.contains(&service) && !skips_milters(service) &&
                !ours_.in(milters_of(service)).empty())
                findings_.problem(service.id() + " takes mail back from a content filter, and has it counted again",
                                  mend_by_setting(service, "smtpd_milters",
                                                  ours_.removed_from({milters_of(service), milters_of(service)})));
        }
    }

    void check_original_recipient() {
        findings_.check("original_recipient", "Postfix can hand over single recipients");
        if (!equal_ignoring_case(postfix_.main("enable_original_recipient").expanded, "yes"))
            findings_.problem(
                "With enable_original_recipient = no, a held recipient gets the mail at once, and again on release",
                mend_by({"-e", "enable_original_recipient = yes"}));
    }

    void check_local_mail() {
        findings_.check("sendmail_command", "No tempfail rule catches the sendmail command");
        if (ours_.in(postfix_.main("non_smtpd_milters").expanded).empty()) return;
        for (const Rule& rule : config_.rules.list)
            if (rule.action == Action::tempfail && !rule.dry_run && may_catch_local_mail(rule, config_.rules.addresses))
                findings_.problem(fmt::format("Rule {} can tempfail mail from the sendmail command, which Postfix then "
                                              "tries again at every new submission",
                                              rule.name),
                                  R"(give it action = "quarantine", or exempt = { local = true })");
    }

private:
    [[nodiscard]] const std::string& milters_of(const PostfixService& service) const {
        return postfix_.setting(service, service.milter_setting());
    }
    [[nodiscard]] bool skips_milters(const PostfixService& service) const {
        return postfix_.setting(service, "receive_override_options").find("no_milters") != std::string::npos;
    }
    [[nodiscard]] std::string mend_by(const Command& edit) const {
        return shell_words(postfix_.command("postconf", edit)) + "; " +
               shell_words(postfix_.command("postfix", {"reload"}));
    }
    [[nodiscard]] std::string mend_by_setting(const PostfixService& service, std::string_view name,
                                              std::string_view value) const {
        return mend_by({"-P", fmt::format("{}/{}={}", service.id(), name, value)});
    }

    Postfix postfix_;
    const Config& config_;
    Findings& findings_;
    OurMilter ours_;
    std::map<const PostfixService*, const Relay*> listeners_;  // that take released mail
    std::vector<const PostfixService*> entrances_;             // that take new mail
};

}  // namespace

void examine_postfix(const Path& folder, const Config& config, Findings& findings) {
    PostfixDoctor doctor(folder, config, findings);
    doctor.check_coverage();
    doctor.check_order();
    doctor.check_socket();
    doctor.check_listeners();
    doctor.check_content_filters();
    doctor.check_original_recipient();
    doctor.check_local_mail();
}

}  // namespace mailweir
