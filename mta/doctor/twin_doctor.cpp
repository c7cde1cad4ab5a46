#include <fmt/format.h>

#include "mta/doctor/postfix_doctor.hpp"
#include "mta/postfix/restrictions.hpp"
#include "mta/postfix/twin.hpp"

namespace mailweir {
namespace {

class TwinDoctor {
public:
    TwinDoctor(const PostfixSite& site, Findings& findings)
        : site_(site), postfix_(site.postfix()), findings_(findings) {
        for (const PostfixService* way_in : site.with_role(PostfixSite::Role::way_in))
            if (site.asks_mailweir(*way_in)) ways_in_.push_back(way_in);
        if (site.listener_address() != nullptr) listener_ = postfix_.listener_at(*site.listener_address());
    }

    void check_content_filters() {
        findings_.check("content_filter");  // That all is well takes the twins' check to say.
        for (const PostfixService* way_in : ways_in_)
            if (!has_twin(*way_in) && skips_filter(*way_in))
                findings_.problem(fmt::format("{} has no twin, so its held mail would not get its content_filter ({})",
                                              way_in->id(), postfix_.place_of(*way_in, "content_filter")),
                                  how_to_add());
    }

    void check_twins() {
        if (ways_in_.empty()) return;
        findings_.check("twin", "Held mail returns by twins that have the same filters and tables as its way in");
        for (const PostfixService* way_in : ways_in_) {
            if (has_twin(*way_in))
                compare(*way_in);
            else if (!skips_filter(*way_in))
                report_missing(*way_in);
        }
        check_other_sources();
        Parameters wanted = twin_parameters(site_);
        wanted.emplace(macro_parameter, macro_value(postfix_));
        for (const auto& [name, value] : wanted)
            if (postfix_.is_in_main(name) ? postfix_.main(name).written != value : is_referred_to(name))
                findings_.problem(fmt::format("{} in main.cf is not what the twins need now", name), run_setup);
    }

private:
    using Parameters = std::map<std::string, std::string>;

    [[nodiscard]] bool has_twin(const PostfixService& way_in) const {
        return site_.listener_address() != nullptr &&
               postfix_.unix_service(twins_of(site_, way_in).front().name) != nullptr;
    }

    [[nodiscard]] bool is_referred_to(const std::string& parameter) const {
        return std::ranges::any_of(site_.with_role(PostfixSite::Role::twin),
                                   [&](const PostfixService* twin) { return refers_to(twin->line, parameter); });
    }

    [[nodiscard]] bool skips_filter(const PostfixService& way_in) const {
        return postfix_.setting(way_in, "content_filter") !=
               (listener_ == nullptr ? "" : postfix_.setting(*listener_, "content_filter"));
    }

    [[nodiscard]] std::string how_to_add() const {
        if (!site_.can_have_twins()) return fmt::format("upgrade to Postfix 3.7 or later, and run: {}", run_setup);
        if (site_.listener_address() != nullptr) return run_setup;
        return fmt::format("give the first [[relay]] the address unix:{}, and run: {}",
                           (postfix_.queue_directory() / "public/mailweir").native(), run_setup);
    }

    // A setting of the way in that the plain listener does not follow, with its place; or "".
    [[nodiscard]] std::string lost_setting(const PostfixService& way_in) const {
        const auto named = [&](const PostfixService& service, std::string_view name) {
            return fmt::format("{} ({})", name, postfix_.place_of(service, name));
        };
        if (site_.hides_clients(way_in)) return named(way_in, "smtpd_hide_client_session");
        const PostfixService& cleanup = site_.cleanup_of(way_in);
        if (!postfix_.has_receive_option(way_in, "no_header_body_checks"))
            for (const std::string_view name : content_checks)
                if (!postfix_.setting(cleanup, name).empty()) return named(cleanup, name);
        for (const char* name : {"milter_header_checks", "smtp_header_checks"})
            if (!postfix_.setting(cleanup, name).empty()) return named(cleanup, name);
        if (postfix_.has_receive_option(way_in, "no_address_mappings"))
            return named(way_in, "receive_override_options");
        for (const char* name : {"cleanup_service_name", "message_size_limit"})
            if (way_in.overrides.contains(name)) return named(way_in, name);
        if (way_in.daemon == "pickup")
            return postfix_.is_on(way_in, "smtpd_reject_unlisted_sender")
                       ? "exemption from smtpd_reject_unlisted_sender"
                       : "";
        for (const RestrictionList& list : restrictions_of(postfix_, way_in))
            if (std::ranges::count(list.restrictions, Restriction::Kind::table, &Restriction::kind) > 0)
                return named(way_in, list.setting);
        return "";
    }

    // A site from before there were twins is as sound as it was, if it has nothing for them to do.
    void report_missing(const PostfixService& way_in) {
        const std::string lead = fmt::format("{} ({}) has no twin", way_in.id(), postfix_.place_of(way_in));
        if (const std::string lost = lost_setting(way_in); !lost.empty())
            findings_.problem(fmt::format("{}, so its held mail would not get its {}", lead, lost), how_to_add());
        else if (postfix_.is_in_main(macro_parameter))
            findings_.problem(lead + ", so its held mail returns by the plain listener", how_to_add());
        else
            findings_.warning(lead + ", so held mail near the size limit would be refused on release", how_to_add());
    }

    void compare(const PostfixService& way_in) {
        const PostfixService& client = site_.milter_client_of(way_in);
        if (postfix_.setting(client, "milter_macro_defaults").find("mailweir_way_in=") == std::string::npos)
            findings_.problem(
                fmt::format("{} does not tell mailweir its name, so its twin is not used: "
                            "milter_macro_defaults ({}) lacks ${}",
                            way_in.id(), postfix_.place_of(client, "milter_macro_defaults"), macro_parameter),
                run_setup);
        for (const TwinService& twin : twins_of(site_, way_in)) {
            const PostfixService* actual = postfix_.unix_service(twin.name);
            if (actual == nullptr)
                return findings_.problem(fmt::format("{} lacks its twin {}", way_in.id(), twin.id()), run_setup);
            if (const std::string setting = twin.difference_from(*actual); !setting.empty())
                return findings_.problem(fmt::format("The twin {} ({}) has drifted from {}: its {} is out of date",
                                                     twin.id(), postfix_.place_of(*actual), way_in.id(), setting),
                                         run_setup);
            if (twin.daemon == "smtpd") check_answer(*actual);
        }
    }

    // All mail that no smtpd has taken looks to a milter like that of the sendmail command.
    void check_other_sources() {
        const char* mend = "if the two differ, give your quarantine rules exempt = { local = true }";
        for (const PostfixService& service : postfix_.services())
            if (service.daemon == "qmqpd")
                findings_.warning(fmt::format("Held mail from {} ({}) gets the filters of pickup, and not its own",
                                              service.id(), postfix_.place_of(service)),
                                  mend);
        if (!postfix_.main("internal_mail_filter_classes").expanded.empty())
            findings_.warning(
                "With internal_mail_filter_classes, Postfix's own bounces can be held, and then get the filters of "
                "pickup",
                mend);
    }

    // If the listener does not answer either, that has been reported.
    void check_answer(const PostfixService& twin) {
        const std::string trouble = site_.trouble_with(twin);
        if (!trouble.empty() && listener_ != nullptr && site_.trouble_with(*listener_).empty())
            findings_.problem(fmt::format("The twin {} cannot take released mail: {}", twin.id(), trouble),
                              shell_words(postfix_.command("postfix", {"reload"})) +
                                  "  # if that does not help, Postfix's log has the cause, under postfix/mailweir");
    }

    const PostfixSite& site_;
    const Postfix& postfix_;
    Findings& findings_;
    std::vector<const PostfixService*> ways_in_;  // that ask mailweir
    const PostfixService* listener_ = nullptr;
};

}  // namespace

void examine_twins(const PostfixSite& site, Findings& findings) {
    TwinDoctor doctor(site, findings);
    doctor.check_content_filters();
    doctor.check_twins();
}

}  // namespace mailweir
