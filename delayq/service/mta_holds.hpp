// MtaHolds keeps the mail of frozen keys on hold in the MTA's own queue, and carries out queue commands on that mail.
// It finds the mail in the PassedLogs, and acts through the MTA helper, on a thread of its own.
//
// It touches only holds that it has made. So it saves each one before it asks for it, in a file that is the line
// "mailweir mta-holds 1", a Checksum and a map in MessagePack. A hold that an operator ends with the MTA's own commands
// counts as a release.
#pragma once

#include <future>

#include "common/net/event_loop.hpp"
#include "common/storage/state_dir.hpp"
#include "delayq/model/settings.hpp"
#include "delayq/protocol/mta_queue.hpp"
#include "delayq/scheduler/freeze_watch.hpp"
#include "history/history_writer.hpp"
#include "spool/passed_log.hpp"

namespace mailweir {

// It is stored, so its members must keep their names.
struct MtaHold {
    enum class Stage : std::uint8_t { wanted, held, released };
    BOOST_DESCRIBE_NESTED_ENUM(Stage, wanted, held, released)

    PassedMessage mail;
    Stage stage = Stage::wanted;
    bool is_kept = false;  // by `queue hold`, and so also after a thaw
};
BOOST_DESCRIBE_STRUCT(MtaHold, (), (mail, stage, is_kept))

// Every method may be called from any thread.
class MtaHolds {
public:
    MtaHolds(StateDir state, const QueueSettings& settings, HistoryWriter& history);
    MtaHolds(const MtaHolds&) = delete;
    MtaHolds& operator=(const MtaHolds&) = delete;
    ~MtaHolds() { loop_.stop(); }

    void configure(const QueueSettings& settings);
    [[nodiscard]] PassedLog& releases() { return releases_; }
    [[nodiscard]] bool has_any() const { return has_any_; }
    // The future has the packed QueuePage.
    std::future<std::string> work_on(const MtaQueueCommand& request);

private:
    using Verb = ChangeMtaQueue::Verb;

    void each_second();
    // Reads the freezes, and returns whether they have changed.
    bool follow_freezes();
    // Brings the holds into line with the freezes and with the MTA's queue.
    void reconcile();
    void find_frozen_mail(const MtaQueue& queue);
    // Finds the frozen mail that has got a new queue ID since it passed, as after a content filter.
    void find_requeued_mail(const MtaQueue& queue);
    void want_if_stopped(PassedMessage mail, std::set<std::string>& known_ids);
    [[nodiscard]] std::set<std::string> queue_ids_of_holds() const;
    void hold_and_release();
    void follow_queue(const MtaQueue& queue);
    // `order` is null unless an operator has given one.
    void change(Verb verb, const std::vector<std::string>& ids, const QueueCommand* order);
    [[nodiscard]] MtaQueue ask_helper(const ChangeMtaQueue& request) const;
    [[nodiscard]] Freezes freezes_of(const PassedMessage& mail);
    [[nodiscard]] bool is_stopped(const PassedMessage& mail);

    QueuePage page_for(const QueueCommand& request);
    QueuePage select(const QueueCommand& request);
    void act(const QueueCommand& request, QueuePage& page);

    void load();
    void save();

    StateDir state_;
    HistoryWriter& history_;
    Log log_{"delayq"};
    PassedLog releases_{state_.passed(), "delayq"};
    std::atomic<bool> has_any_ = false;

    Path helper_;
    AddressOptions addresses_;
    std::optional<FreezeWatch> freezes_;     // once there is a helper
    std::map<std::string, MtaHold> holds_;   // by the ID that commands show
    std::string saved_;                      // the holds as the file has them
    std::optional<TimePoint> unread_since_;  // while the logs may have mail of a new freeze
    std::set<std::string> examined_;         // meanwhile, the queue IDs that need no tracing
    TimePoint last_freeze_;
    TimePoint reconciled_;
    bool has_failed_ = false;  // the last reconcile()
    EventLoop loop_{log_};
};

}  // namespace mailweir
