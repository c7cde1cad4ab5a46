// The SharedMessageStore is the MessageStore of all nodes. Decisions and the pause are written to the object store
// first, and are normally read from their copies in Redis. Each fetch reads the originals too, in case Redis has lost a
// write.
#pragma once

#include "delayq/backend/shared/schedule_script.hpp"
#include "delayq/backend/shared/shared_objects.hpp"

namespace mailweir {

class SharedMessageStore final : public MessageStore {
public:
    SharedMessageStore(SharedObjects& objects, ScheduleScript& script) : objects_(objects), script_(script) {}

    Fetched fetch(const Entry& entry) override;
    bool is_known_gone(const Entry& /*entry*/) override { return false; }
    void remove(const Entry& entry) override { objects_.remove(entry.file, entry.id()); }
    std::string set_aside(const Entry& entry, std::string_view reason) override;
    Decision decision_on(const Entry& entry) override { return entry.decision; }
    void record(Entry& entry, Decision decision) override;
    [[nodiscard]] bool paused() const override { return script_.paused(); }
    void set_paused(bool paused) override;
    // Each change is durable by itself.
    void transact(const std::function<void()>& work) override { work(); }
    void sync_removals() override {}

    // Brings Redis's copy of the pause up to date.
    void copy_pause();

private:
    SharedObjects& objects_;
    ScheduleScript& script_;
};

}  // namespace mailweir
