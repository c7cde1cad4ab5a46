// A Transaction follows one message from MAIL to its end: it collects what the limiter needs, asks for the verdict, and
// spools the recipients that are held. It knows nothing of libmilter, and is for one thread at a time. If a method
// throws, the caller must drop the transaction and tempfail the message.
#pragma once

#include <set>
#include <span>

#include "history/history_writer.hpp"
#include "limiter/decision/early_check.hpp"
#include "limiter/decision/judge.hpp"
#include "limiter/rules/needs.hpp"
#include "limiter/service/limiter.hpp"
#include "milter/session/coverage_book.hpp"
#include "milter/session/milter_stats.hpp"
#include "milter/session/mta_facts.hpp"
#include "milter/session/notice_triggers.hpp"
#include "milter/session/provider_search.hpp"
#include "milter/session/test_mail_watch.hpp"
#include "providers/feedback/feedback.hpp"
#include "spool/attempt_file.hpp"
#include "spool/passed_log.hpp"
#include "spool/spool_writer.hpp"

namespace mailweir {

// What all transactions share.
struct MilterServices {
    Limiter& limiter;
    SpoolWriter& spool;
    NoticeTriggers& notices;
    LoopDetector loop_detector;
    Log log;
    MilterStats& stats;
    Clock clock;
    TestMailWatch& test_mail;
    ProviderCache& providers;
    Feedback& feedback;
    HistoryWriter& history;
    PassedLog& passed;
    CoverageBook& coverage;
    std::function<void()> before_long_wait;  // sees to it that other connections are served meanwhile
};

// The arguments of MAIL or RCPT: the path, then the ESMTP ones.
using Arguments = std::span<const char* const>;

class Transaction {
public:
    struct Ending {
        std::optional<Refusal> refusal;
        bool discard = false;              // all recipients are in the spool, or are dropped
        std::vector<std::string> removed;  // otherwise, the recipients that the MTA must remove, in each spelling
        bool lacked_content = false;  // it is tempfailed, and would have been deferred had the MTA sent its content
    };

    // `met` is the needs that this connection's steps can meet. The envelope has what is known of the client and its
    // login.
    Transaction(const MilterServices& services, const Needs& met, Envelope envelope, Arguments mail);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction() = default;

    void set_queue_id(std::string_view id) { envelope_.queue_id = id; }

    std::optional<Refusal> check_sender();
    // The target and the destination are as Macros gives them.
    std::optional<Refusal> add_recipient(Arguments rcpt, std::string target, Destination destination);
    // The value has its leading space, and LF for line ends.
    void add_header(std::string_view name, std::string_view value);
    void add_body(std::string_view bytes);
    // Mail that the MTA has quarantined may be refused, but is never held: that would end its quarantine.
    Ending end(TimePoint now, const MtaFacts& mta);

private:
    enum class Stage : std::uint8_t { envelope, headers, body };

    void advance_to(Stage stage);
    void append(std::string_view bytes);
    std::optional<Refusal> refuse_early(std::optional<Refusal> refusal, const std::vector<std::string>& recipients);
    Ending refuse(Refusal refusal, LogLevel level = LogLevel::info, std::string_view reason = "");
    void note_hold(const Verdict& verdict, const LogFields& cause) const;
    void note_accepted(const Verdict& verdict) const;
    void note_passed(const Verdict& verdict) const;
    void note_dry_runs(Verdict& verdict, const Message& message);
    Ending refuse_or_ask_again(Refusal refusal, const Needs& needs);
    Ending ask_for_new_connection();
    Ending carry_out_verdict(Judgement& judgement, const Needs& needs, const MtaFacts& mta, bool must_spool);
    Ending carry_out_with_discards(Judgement& judgement, const Needs& needs, const MtaFacts& mta);
    // With `takes_all`, the recipients that pass are spooled too. `cause` is added to the log's line.
    Ending hold(Verdict verdict, const MtaFacts& mta, bool takes_all, const LogFields& cause = {});
    Ending defer(const Refusal& refusal, const MtaFacts& mta);
    Ending hold_test_mail(const MtaFacts& mta);
    [[nodiscard]] std::vector<Receipt> for_leaving(std::vector<Receipt> receipts) const;
    void refund_all_but(const RecipientSet& passing, std::vector<Receipt>& receipts) const;
    void note_in_history(HistoryEvent::Kind kind, const Message& message, const RecipientSet& recipients,
                         const LogFields& fields) const;
    void log_refusal(LogLevel level, const Refusal& refusal, const Message& message, std::string_view reason) const;

    const MilterServices& services_;
    Needs met_;
    std::shared_ptr<const Rules> rules_;
    Envelope envelope_;
    EarlyCheck early_check_;
    std::optional<ProviderSearch> provider_search_;           // if any rule needs providers
    std::map<std::string, std::set<std::string>> spellings_;  // by mailbox
    std::vector<std::string> targets_;                        // one for each recipient
    std::vector<Destination> destinations_;                   // likewise
    bool has_dropped_recipients_ = false;                     // there were too many, and the MTA took no reply to RCPT
    bool has_waived_recipient_ = false;  // a recipient's refusal was put off to the end of the message
    Stage stage_ = Stage::envelope;
    std::set<std::string> header_names_;
    bool awaits_identity_ = false;
    std::optional<std::string> redirected_by_;  // as identify() takes it; it is not set while that may yet come
    std::optional<std::string> secret_;
    bool is_test_mail_ = false;
    std::string subject_;
    std::string script_;                 // as PHP has named it in mail from the sendmail command
    std::optional<std::string> report_;  // its start, if it may be a delivery report or a complaint
    std::unique_ptr<Capture> capture_;
};

}  // namespace mailweir
