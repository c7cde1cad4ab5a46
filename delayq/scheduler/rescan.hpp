// The Rescan brings entries up to date after a start, or a change of freezes, rules or settings. It also finds mail
// that can no longer move by itself, which would otherwise be noticed only when its turn came, or never.
//
// Each change gets a pass of its own over only the mail that it can affect, and the passes take turns, a batch at a
// time. A change that comes while the same pass is under way does not restart it: the pass goes on to the end, and then
// makes up the part that it had done before. So no change delays another by more than a batch.
#pragma once

#include <list>

#include "delayq/scheduler/limiter_client.hpp"
#include "delayq/scheduler/queue.hpp"

namespace mailweir {

class Rescan {
public:
    enum class Cause : std::uint8_t {
        freeze,  // or the end of release_hours: the rules are as they were, so the limiter need not be asked
        other,
        reload,  // an operator waits for the pass
    };

    // It begins with a pass over all mail.
    Rescan(Queue& queue, LimiterClient& limiter) : queue_(queue), limiter_(limiter) { request({}, Cause::other); }

    // Asks for a pass over the mail with this tag, or without one over all mail.
    void request(std::optional<Tag> tag, Cause cause);
    // The same for a reload that treats all mail of a class alike. One message of each class is asked about, and the
    // others of a class are read only if that one must stand differently now.
    void request_by_samples(Tag tag);
    // A schedule that has been rebuilt does not use its tags until a pass over all mail has ended. This asks for one
    // then.
    void request_if_untagged();
    // Whether a pass for a reload is under way.
    [[nodiscard]] bool is_awaited() const;
    // Whether, since the last call, a pass has had to do without the limiter.
    bool take_missed_limiter() { return std::exchange(missed_limiter_, false); }

    // Does the first batch of each new pass. That is all that most of them need.
    void start_new_passes();
    // Does one batch, and returns whether another can follow at once.
    bool step();

private:
    // The parts of a message that the limiter has been asked about.
    struct Asked {
        std::string id;
        std::vector<Part> parts;
    };
    struct Pass {
        std::optional<Tag> tag;
        Cause cause = Cause::freeze;
        bool is_new = true;
        std::string after;      // the last ID that it has done
        std::string last;       // the last that it has to do; newer entries were made after the change
        std::string redo_upto;  // when it gets there, it begins again and goes up to this ID
        bool is_done = false;
        std::optional<std::vector<PackedId>> samples;  // that are yet to be asked about, if it goes by samples
        std::map<PackedId, ScheduleIndex::Classes::key_type> classes;  // for which those stand
        std::vector<Asked> asked;
        bool awaits_reply = false;
        AskStranded::Reply reasons;
    };

    void advance(Pass& pass);
    void advance_by_samples(Pass& pass);
    void add_class_of(PackedId sample, Pass& pass);
    void update(Entry& entry, Cause cause);
    void ask_limiter(Pass& pass, const std::vector<Entry>& entries);
    // Returns whether the entry has changed.
    bool apply_reasons(const Asked& asked, const std::vector<std::string>& reasons);

    Queue& queue_;
    LimiterClient& limiter_;
    std::list<Pass> passes_;  // the next to have a turn first
    bool missed_limiter_ = false;
};

}  // namespace mailweir
