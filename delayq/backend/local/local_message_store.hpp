// The LocalMessageStore is the MessageStore of a single node: the files in its spool, and its database of decisions.
#pragma once

#include "common/storage/state_dir.hpp"
#include "delayq/backend/local/decisions.hpp"
#include "delayq/backend/local/file_remover.hpp"
#include "delayq/scheduler/message_store.hpp"
#include "spool/spool.hpp"

namespace mailweir {

class LocalMessageStore final : public MessageStore {
public:
    // Damaged decisions are fatal: to go on could release what an operator holds.
    explicit LocalMessageStore(const StateDir& state) : spool_(state.spool()), decisions_(state.decisions()) {}

    Fetched fetch(const Entry& entry) override { return {path_of(entry)}; }
    bool is_known_gone(const Entry& entry) override { return path_of(entry).empty(); }
    void remove(const Entry& entry) override;
    std::string set_aside(const Entry& entry, std::string_view reason) override;
    Decision decision_on(const Entry& entry) override { return decisions_.on(entry.id()); }
    void record(Entry& entry, Decision decision) override { decisions_.record(entry.id(), decision); }
    [[nodiscard]] bool paused() const override { return decisions_.paused(); }
    void set_paused(bool paused) override { decisions_.set_paused(paused); }
    void transact(const std::function<void()>& work) override;
    void sync_removals() override { must_sync_ = true; }

private:
    [[nodiscard]] Path path_of(const Entry& entry) const;

    Spool spool_;
    Decisions decisions_;
    FileRemover remover_;
    bool must_sync_ = false;
};

}  // namespace mailweir
