#include "delayq/backend/local/local_backend.hpp"

#include "delayq/backend/local/local_message_store.hpp"

namespace mailweir {

LocalBackend::LocalBackend(const StateDir& state, QueueSettings settings)
    : queue_(state, std::move(settings), std::make_unique<LocalMessageStore>(state),
             std::make_unique<LocalSchedule>(state.schedule(), Log("delayq"))) {
    schedule_.despite_faults([this] { intake_.emplace(queue_); });
    // A sidecar that stops in good order removes this file.
    if (std::filesystem::exists(state.attempts())) despite_faults([this] { intake_->drop_entries_without_files(); });
}

void LocalBackend::start(EventLoop& loop, std::function<void()> on_change) {
    loop.whenever_readable(intake_->descriptor(), [this, on_change = std::move(on_change)] {
        intake_->note_arrivals();  // or a step that fails before the intake would be repeated without a pause
        on_change();
    });
    loop.every(std::chrono::seconds(1), [this] {
        despite_faults([this] { schedule_.commit(); });
        schedule_.return_to_disk(queue_.settings().limits.min_free);
    });
    loop.every(std::chrono::minutes(1), [this] { intake_->look_again(); });
}

void LocalBackend::despite_faults(const std::function<void()>& task) {
    schedule_.despite_faults([&] {
        intake_->make_whole();
        task();
    });
}

}  // namespace mailweir
