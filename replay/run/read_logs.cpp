#include "replay/run/read_logs.hpp"

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "limiter/model/key_pattern.hpp"
#include "maillog/mail_log.hpp"
#include "maillog/merged_logs.hpp"

namespace mailweir::replay {
namespace {

maillog::Arrivals::IsCopy copies_among(const std::vector<std::string>& items, const AddressOptions& options) {
    if (items.empty()) return [](std::string_view /*recipient*/) { return false; };
    const KeyField field{KeyField::Kind::recipient};
    PatternList copies;
    try {
        for (const std::string& item : items) copies.add(parse_item(item, field, options));
    } catch (const BadValue& error) {
        throw Failure(EX_USAGE, fmt::format("--bcc: {}", error.what()));
    }
    return [=](std::string_view recipient) { return copies.contains(normal_value(field, recipient, options)); };
}

// A domain's provider is that of the last host that the log names for it. So it is known also for mail that went by way
// of a hold or a filter, or found no host.
class LoggedProviders {
public:
    explicit LoggedProviders(const Rules& rules)
        : names_(rules.addresses.provider_names),
          are_needed_(std::ranges::any_of(rules.list, &Rule::needs_providers)) {}

    void note(const maillog::DeliveryAttempt& attempt) {
        constexpr std::size_t max_domains = 1'000'000;
        const std::string host = are_needed_ && !attempt.to_mailbox ? attempt.host() : "";
        if (host.empty()) return;
        if (by_domain_.size() >= max_domains) by_domain_.erase(by_domain_.begin());
        by_domain_[recipient_domain_of(attempt.expanded)] = provider_of(host, names_);
    }

    void complete(Message& message) const {
        if (!are_needed_) return;
        for (const std::string& recipient : message.recipients)
            if (const auto found = by_domain_.find(recipient_domain_of(recipient));
                found != by_domain_.end() && !found->first.empty())
                message.providers.insert(*found);
    }

private:
    const ProviderNames& names_;
    bool are_needed_;
    std::unordered_map<std::string, std::string> by_domain_;
};

maillog::Dating dating_by(const std::string& day) {
    const std::string noon = day + "T12:00:00Z";
    std::string_view text = noon;
    const auto stamp = maillog::take_stamp(text);
    const auto time = stamp && text.empty() ? maillog::LogCalendar({}).time_of(*stamp) : std::nullopt;
    if (!time) throw Failure(EX_USAGE, fmt::format("--written: {} is not a day, such as 2024-03-31", in_quotes(day)));
    return [written = *time](const maillog::LogFile& /*file*/) { return written; };
}

bool can_be_read_again(const std::string& log) {
    return log != "-" && std::filesystem::is_regular_file(log);
}

// A report on no mail would read as if the limits were safe.
void require_mail(const Report& report) {
    if (report.mail.messages > 0) return;
    const maillog::LineCounts& lines = report.lines;
    const std::uint64_t partial = report.mail.without_origin.count + report.mail.without_outcome.count;
    throw Failure(
        EX_DATAERR,
        fmt::format("the logs show no mail that Postfix or Sendmail accepted, in {} ({} of other programs, "
                    "{} not understood); {}all of the MTA's lines are needed",
                    counted(lines.all, "line"), lines.unrelated, lines.not_understood.count,
                    partial == 0 ? "" : fmt::format("they have only a part of {}, and ", counted(partial, "message"))));
}

Report read_dated(const Options& options, const Config& config, const maillog::Dating& dating,
                  const MailReceiver& receiver, const OnProgress& on_progress) {
    constexpr std::uint64_t lines_between_updates = 100'000;
    std::uint64_t next_update = 0;
    LoggedProviders providers(config.rules);
    std::vector<Identity> identities = config.rules.identities;
    std::erase_if(identities, std::not_fn(&Identity::shows_in_logs));
    const auto take = [&](maillog::LoggedMail& mail) {
        identify(identities, mail.message, config.rules.addresses);
        providers.complete(mail.message);
        receiver.take(mail);
    };
    const auto on_attempt = [&](const maillog::DeliveryAttempt& attempt) {
        providers.note(attempt);
        return config.feedback ? config.feedback->replies.meaning_of(attempt).blame : OutcomeKind::none;
    };
    maillog::Arrivals arrivals(take, copies_among(options.copies, config.rules.addresses), {on_attempt});
    maillog::MergedLogs logs(options.logs, dating);
    maillog::MailLog mail(arrivals);
    receiver.begin();
    while (const maillog::LogLine* line = logs.next()) {
        if (const std::uint64_t lines = logs.counts().all; lines >= next_update) {
            on_progress({lines, logs.share_read(), line->time});
            next_update = lines + lines_between_updates;
        }
        if (!mail.read(*line)) logs.note_not_understood();
    }
    arrivals.pass_on_all();
    Report report{logs.counts(), arrivals.counts(), arrivals.usual_recipients()};
    require_mail(report);
    return report;
}

}  // namespace

Report read_logs(const Options& options, const Config& config, const MailReceiver& receiver,
                 const OnProgress& on_progress) {
    if (!options.written.empty()) return read_dated(options, config, dating_by(options.written), receiver, on_progress);
    try {
        return read_dated(options, config, &maillog::LogFile::modified, receiver, on_progress);
    } catch (const maillog::MisdatedLog& misdated) {
        if (!std::ranges::all_of(options.logs, can_be_read_again)) throw;
        return read_dated(options, config, misdated.correction(), receiver, on_progress);
    }
}

}  // namespace mailweir::replay
