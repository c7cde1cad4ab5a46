#include "delayq/backend/shared/shared_message_store.hpp"

namespace mailweir {

Fetched SharedMessageStore::fetch(const Entry& entry) {
    if (objects_.pause().paused != script_.paused()) copy_pause();
    return objects_.fetch(entry.file, entry.id());
}

std::string SharedMessageStore::set_aside(const Entry& entry, std::string_view reason) {
    if (!objects_.has(entry.file)) return "";
    objects_.set_aside(entry.file, reason);
    return "mail/" + entry.file;
}

void SharedMessageStore::record(Entry& entry, Decision decision) {
    decision.revision = entry.decision.revision + 1;
    objects_.record(entry.id(), decision);
    entry.decision = std::move(decision);
}

void SharedMessageStore::set_paused(bool paused) {
    objects_.set_pause({paused, std::max(script_.now(), objects_.pause().changed + Duration(1))});
    copy_pause();
}

void SharedMessageStore::copy_pause() {
    if (const Pause pause = objects_.pause(); pause.changed != TimePoint())
        script_.run("note_pause", {{"paused", pause.paused}, {"changed", pause.changed}});
}

}  // namespace mailweir
