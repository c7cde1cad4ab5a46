#include "delayq/backend/shared/shared_message_store.hpp"

namespace mailweir {

Fetched SharedDepot::fetch(const Entry& entry) {
    copy_pause();
    return shelves_.fetch(entry.file, entry.id());
}

std::string SharedDepot::set_aside(const Entry& entry, std::string_view reason) {
    if (!shelves_.has(entry.file)) return "";
    shelves_.set_aside(entry.file, reason);
    return "mail/" + entry.file;
}

void SharedDepot::record(Entry& entry, Decision decision) {
    decision.revision = entry.decision.revision + 1;
    shelves_.record(entry.id(), decision);
    entry.decision = std::move(decision);
}

void SharedDepot::set_paused(bool paused) {
    shelves_.set_pause({paused, std::max(script_.now(), shelves_.pause().changed + Duration(1))});
    copy_pause();
}

void SharedDepot::copy_pause() {
    if (const Pause pause = shelves_.pause(); pause.changed != TimePoint())
        script_.run("note_pause", {{"paused", pause.paused}, {"changed", pause.changed}});
}

}  // namespace mailweir
