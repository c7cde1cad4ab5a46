#include "delayq/service/queue_command_handler.hpp"

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "common/storage/record.hpp"
#include "delayq/service/selector.hpp"
#include "spool/spool_file.hpp"

namespace mailweir {

QueuePage QueueCommandHandler::work_on(const QueueCommand& request, TimePoint now) {
    Selector selector =
        selector_for(request.selection, queue_.settings().addresses, now, std::bind_front(&Queue::header_of, &queue_));
    Batch batch = batch_for(request, selector);
    QueuePage page{.next = batch.next, .paused = queue_.messages().paused()};

    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
    queue_.transact([&] {
        for (Entry& entry : batch.entries) {
            const std::string id = entry.id();
            bool is_stale = false;
            despite_conflicts([&] {
                if (std::exchange(is_stale, true)) entry = queue_.schedule().get(id).value_or(Entry());
                if (auto listing = work_on_entry(request, selector, entry, now))
                    page.mail.push_back(std::move(*listing));
            });
            // A shared queue is slow to change, and releases must go on meanwhile.
            const bool is_full = request.most > 0 && page.mail.size() == request.most;
            if (!is_full && std::chrono::steady_clock::now() < deadline) continue;
            if (&entry != &batch.entries.back()) page.next = id;
            break;
        }
    });
    page.keys = selector.keys();
    if (deleted_ != nullptr && !request.purges && !has_lacked_room_) page.keep_deleted = queue_.settings().keep_deleted;
    if (has_lacked_room_)
        page.warnings.emplace_back("the disk is full, so some of the deleted mail cannot be restored");
    return page;
}

QueueCommandHandler::Batch QueueCommandHandler::batch_for(const QueueCommand& request, const Selector& selector) {
    const Selection& selection = request.selection;
    if (!selection.ids.empty() && !request.only) return batch_of_ids(selection, request.after);
    Batch batch;
    if (!request.only) {
        const std::optional<Probe>& probe = selector.probe();
        batch.entries = probe ? queue_.schedule().after(request.after, *probe)
                              : queue_.entries_after(request.after, selector.tags());
        if (!batch.entries.empty()) batch.next = batch.entries.back().id();
        return batch;
    }
    for (const auto& [id, recipients] : *request.only)
        if (selection.ids.empty() || std::ranges::count(selection.ids, id) > 0)
            if (auto entry = queue_.schedule().get(id)) batch.entries.push_back(std::move(*entry));
    return batch;
}

QueueCommandHandler::Batch QueueCommandHandler::batch_of_ids(const Selection& selection, const std::string& after) {
    constexpr std::size_t max_bytes = 1U << 20U;
    Batch batch;
    std::size_t bytes = 0;
    for (const std::string& id : std::set(selection.ids.begin(), selection.ids.end())) {
        if (!after.empty() && id <= after) continue;
        if (bytes >= max_bytes) batch.next = batch.entries.back().id();
        if (bytes >= max_bytes && selection.skips_gone) break;
        // The IDs past the batch are looked up too, since a wrong one must fail the command before it has done
        // anything.
        auto entry = selection.skips_gone ? find_entry(id, selection.scope) : entry_named(id, selection.scope);
        if (!entry || bytes >= max_bytes) continue;
        bytes += pack(*entry).size();
        batch.entries.push_back(std::move(*entry));
    }
    return batch;
}

std::optional<Listing> QueueCommandHandler::work_on_entry(const QueueCommand& request, Selector& selector, Entry& entry,
                                                          TimePoint now) {
    const QueueAction action = request.verb;
    queue_.apply_decisions(entry);
    RecipientSet recipients = selector.select(entry);
    if (request.only && !recipients.empty()) recipients = common_to(recipients, request.only->at(entry.id()));
    if (action == QueueAction::flush) recipients = common_to(recipients, entry.recipients(&Standing::has_timer));
    if (recipients.empty()) return std::nullopt;
    Listing before = listing_of(entry, recipients, queue_, outages_, now);
    if (!request.header.empty()) before.header = queue_.header_of(entry, request.header);
    if (action != QueueAction::list) act(request, entry, recipients);
    // Only now is it known whether it can be returned.
    return action == QueueAction::bounce ? listing_of(entry, recipients, queue_, outages_, now) : std::move(before);
}

void QueueCommandHandler::act(const QueueCommand& request, Entry& entry, const RecipientSet& recipients) {
    const QueueAction action = request.verb;
    const Decision earlier = queue_.messages().decision_on(entry);
    Decision decision = earlier;
    if (action == QueueAction::hold) decision.held = joined(earlier.held, recipients);
    if (action == QueueAction::release || action == QueueAction::bounce)
        decision.held = without(earlier.held, recipients);
    if (decision != earlier) queue_.messages().record(entry, decision);

    const LogFields by_operator = operator_fields(request);
    switch (action) {
    case QueueAction::list:
    case QueueAction::restore: return;
    case QueueAction::release:
        queue_.note_in_history(HistoryEvent::Kind::let_go, entry, recipients, by_operator);
        release(entry, recipients);
        break;
    case QueueAction::flush:
        entry.change(recipients, [&](Standing& standing) { standing.enter(Phase::in_lane, queue_.clock()); });
        break;
    case QueueAction::hold:
        queue_.log(LogLevel::info, "hold", entry, recipients, by_operator);
        queue_.apply_decisions(entry);
        break;
    case QueueAction::remove: return remove(request, entry, recipients);
    case QueueAction::bounce:
        queue_.log(LogLevel::info, "fail", entry, recipients, by_operator);
        for (const std::uint32_t recipient : recipients)
            if (Reason& reason = entry.reasons[recipient]; !reason.status.starts_with('5'))
                reason = {"5.7.0", "the postmaster has returned it"};
        queue_.give_up(entry, recipients, true);
        break;
    }
    queue_.save(entry);
}

void QueueCommandHandler::remove(const QueueCommand& request, Entry& entry, const RecipientSet& recipients) {
    const bool is_kept = keep_deleted(request, entry, recipients);
    entry.remove(recipients);
    queue_.messages().sync_removals();
    try {
        queue_.save(entry);
    } catch (const ScheduleConflict&) {
        // Another node may have delivered it, and a restore would then send it twice.
        if (is_kept) deleted_->remove(entry.id(), recipients);
        throw;
    }
    queue_.log(LogLevel::info, "delete", entry, recipients, operator_fields(request));
}

// An operator may be deleting mail to free a full disk, and that must work.
bool QueueCommandHandler::keep_deleted(const QueueCommand& request, const Entry& entry,
                                       const RecipientSet& recipients) {
    if (deleted_ == nullptr || request.purges || queue_.settings().keep_deleted == Duration()) return false;
    try {
        const Fetched fetched = queue_.messages().fetch(entry);
        if (fetched.file.empty()) return false;
        deleted_->keep(entry, fetched.file, {recipients, system_now(), request.by, request.audit_id});
        if (fetched.is_copy) std::filesystem::remove(fetched.file);
        return true;
    } catch (const std::system_error& error) {
        if (error.code() != std::errc::no_space_on_device && error.code().value() != EDQUOT)
            throw Failure(EX_IOERR, std::string(error.what()) + "; to delete mail and keep nothing, use --purge");
    } catch (const UnwritableDatabase&) {  // NOLINT(bugprone-empty-catch): the page has a warning
    } catch (const DatabaseFault& fault) {
        throw Failure(EX_IOERR, std::string(fault.what()) + "; to delete mail and keep nothing, use --purge");
    }
    has_lacked_room_ = true;
    return false;
}

Path QueueCommandHandler::file_of(const Entry& entry) {
    Path path = queue_.messages().fetch(entry).file;
    if (path.empty()) throw Failure(EX_NOINPUT, "the file of message " + entry.id() + " is gone");
    return path;
}

MailPiece QueueCommandHandler::read(const ReadMail& request) {
    try {
        const SpoolFile file(file_of(entry_named(request.id, request.scope)));
        return {request.offset ? "" : file.headers(), request.offset ? file.piece_at(*request.offset) : "",
                file.checksum().length, file.checksum().checksum};
    } catch (const DamagedFile& damage) {
        throw Failure(EX_DATAERR, "message " + request.id + " is damaged: " + damage.what());
    }
}

void QueueCommandHandler::release(Entry& entry, const RecipientSet& recipients) {
    const Freezes freezes = queue_.freezes_of(entry);
    entry.change(recipients, [&](Standing& standing) {
        standing.start_afresh(queue_.clock());
        standing.by_operator = true;
        standing.overruled = freezes;
        standing.returning = false;
        for (Hold& hold : standing.holds)
            if (queue_.relay_of(hold.relay) == nullptr) hold.relay.clear();
    });
}

Details QueueCommandHandler::show(const std::string& id, TimePoint now, const Scope& scope) {
    const Entry entry = entry_named(id, scope);
    const Path path = file_of(entry);
    Details details{
        listing_of(entry, entry.recipients(), queue_, outages_, now), {}, entry.envelope, entry.attempts, path};
    for (const Part& part : entry.parts)
        details.parts.push_back(listing_of(entry, part.recipients, queue_, outages_, now));
    return details;
}

bool QueueCommandHandler::set_paused(bool paused) {
    const bool was = queue_.messages().paused();
    queue_.messages().set_paused(paused);
    if (was != paused) queue_.log().info(paused ? "pause" : "resume");
    return was;
}

std::optional<Entry> QueueCommandHandler::find_entry(const std::string& id, const Scope& scope) {
    auto entry = queue_.schedule().get(id);
    if (!entry || !scope.has_domain(domain_of_owner(entry->envelope.message, queue_.settings().addresses)))
        return std::nullopt;
    queue_.apply_decisions(*entry);
    return entry;
}

Entry QueueCommandHandler::entry_named(const std::string& id, const Scope& scope) {
    auto entry = find_entry(id, scope);
    if (!entry) throw Failure(EX_NOINPUT, no_held_message(id));
    return std::move(*entry);
}

}  // namespace mailweir
