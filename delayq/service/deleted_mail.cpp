#include "delayq/service/deleted_mail.hpp"

#include "common/base/text.hpp"
#include "common/control/call.hpp"
#include "common/mail/mime.hpp"
#include "delayq/service/listing.hpp"
#include "delayq/service/selector.hpp"
#include "spool/spool_file.hpp"
#include "spool/spool_name.hpp"
#include "spool/spool_writer.hpp"

namespace mailweir {
namespace {

Listing listing_of_deleted(const DeletedMessage& message, const RecipientSet& recipients, Duration kept_for) {
    Listing listing = listing_of_envelope(message.entry, recipients);
    for (const auto& [of_part, standing] : message.entry.parts) {
        if (common_to(of_part, recipients).empty()) continue;
        listing.state = std::max(listing.state, counted_state(standing));
        for (const Hold& hold : standing.holds)
            if (const CounterId counter{hold.rule, key_as_typed(hold.key)};
                std::ranges::count(listing.holds, counter) == 0)
                listing.holds.push_back(counter);
    }
    for (const Deletion& deletion : message.deletions)
        if (!common_to(deletion.recipients, recipients).empty()) listing.deletion = deletion;
    if (listing.deletion) listing.deletion->kept_until = message.deletions.back().time + kept_for;
    return listing;
}

}  // namespace

std::vector<HeldRecipients> holds_after_restore(const Entry& entry, const RecipientSet& recipients) {
    std::vector<HeldRecipients> all;
    for (const auto& [of_part, standing] : entry.parts) {
        HeldRecipients held{common_to(of_part, recipients), standing.holds, standing.limited, standing.unmet_rules};
        std::erase_if(held.holds,
                      [](const Hold& hold) { return hold.kind == HoldKind::frozen || hold.rule == restored_rule; });
        held.holds.push_back({std::string(restored_rule), "", HoldKind::manual});
        if (!held.recipients.empty()) all.push_back(std::move(held));
    }
    return all;
}

DeletedMail::DeletedMail(const StateDir& state, const QueueSettings& settings, HistoryWriter& history,
                         std::function<bool(const std::string&)> reopen_id)
    : spool_(state.spool()),
      store_(state),
      history_(history),
      reopen_id_(std::move(reopen_id)),
      milter_("milter", state.milter_control(), std::chrono::seconds(50)),
      settings_(settings) {
    loop_.post([this] { store_.tidy(); });
    loop_.every(std::chrono::hours(1), [this] { store_.tidy(); });
    loop_.every(std::chrono::seconds(1), [this] { drop_some(); });
    loop_.start();
}

void DeletedMail::stop() {
    is_stopping_ = true;
    loop_.stop();
}

void DeletedMail::configure(const QueueSettings& settings) {
    loop_.post([this, settings] {
        settings_ = settings;
        drop_some();
    });
}

// The disk is kept above twice its min_free, which is where the postmaster would be told that the queue is nearly full.
void DeletedMail::drop_some() {
    constexpr std::uint64_t spare_inodes = 1000;
    const SpoolLimits& limits = settings_.limits;
    bool has_lacked_room = false;
    const auto lacks_room = [&](Bytes kept) {
        const bool lacks = held_size_ + kept > limits.max_size ||
                           std::filesystem::space(spool_.deleted()).available < 2 * limits.min_free ||
                           (limits.min_free > 0 && free_inodes(spool_.deleted()) < spare_inodes);
        has_lacked_room = has_lacked_room || lacks;
        return lacks;
    };
    const std::size_t dropped = store_.drop_oldest(system_now() - settings_.keep_deleted, lacks_room);
    if (has_lacked_room) log_.warning("deleted_dropped", {{"messages", dropped}, {"reason", "room is needed"}});
    if (dropped > 0) loop_.set_alarm({}, [this] { drop_some(); });
}

std::future<std::string> DeletedMail::work_on(const DeletedMailCommand& request) {
    return loop_.post_for_reply([this, request] { return pack(page_for(request.command)); });
}

std::vector<std::string> DeletedMail::ids_for(const QueueCommand& request) {
    const std::set<std::string> named(request.selection.ids.begin(), request.selection.ids.end());
    if (!request.only)
        return named.empty() ? store_.ids_after(request.after)
                             : std::vector(named.upper_bound(request.after), named.end());
    std::vector<std::string> ids;
    for (const auto& [id, recipients] : *request.only)
        if (named.empty() || named.contains(id)) ids.push_back(id);
    return ids;
}

QueuePage DeletedMail::page_for(const QueueCommand& request) {
    constexpr std::size_t recipients_in_page = 20'000;
    Selection selection = request.selection;
    selection.deleted = false;
    selection.audit_id.reset();
    Selector selector =
        selector_for(selection, settings_.addresses, system_now(), std::bind_front(&DeletedMail::header_of, this));
    const std::vector<std::string> ids = ids_for(request);
    QueuePage page;
    if (!request.only && selection.ids.empty() && !ids.empty()) page.next = ids.back();

    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
    std::size_t recipients = 0;
    for (const std::string& id : ids) {
        const std::optional<DeletedMessage> message = store_.get(id);
        if (auto listing = message ? work_on_message(request, selector, *message) : std::nullopt) {
            recipients += listing->recipients.size();
            page.mail.push_back(std::move(*listing));
        }
        const bool is_full = recipients >= recipients_in_page || (request.most > 0 && page.mail.size() == request.most);
        if (!is_full && !is_stopping_ && std::chrono::steady_clock::now() < deadline) continue;
        if (id != ids.back()) page.next = id;
        break;
    }
    page.keys = selector.keys();
    return page;
}

std::optional<Listing> DeletedMail::work_on_message(const QueueCommand& request, Selector& selector,
                                                    const DeletedMessage& message) {
    const Entry& entry = message.entry;
    RecipientSet recipients = selector.select(entry);
    if (request.only) recipients = common_to(recipients, request.only->at(entry.id()));
    for (const Deletion& deletion : message.deletions)
        if (const auto& wanted = request.selection.audit_id; wanted && !equal_ignoring_case(deletion.audit_id, *wanted))
            recipients = without(recipients, deletion.recipients);
    if (recipients.empty()) return std::nullopt;

    Listing listing = listing_of_deleted(message, recipients, settings_.keep_deleted);
    if (!request.header.empty()) listing.header = header_of(entry, request.header);
    if (request.verb == QueueAction::list) return listing;
    LogFields fields{{"id", entry.id()}};
    fields += envelope_fields(entry.envelope.message, recipients);
    fields += operator_fields(request);
    if (request.verb == QueueAction::restore) {
        if (const std::string id = restore(message, recipients, request); id != entry.id()) {
            listing.reason = "its new ID is " + id;
            fields.emplace_back("new_id", id);
        }
    }
    store_.remove(entry.id(), recipients);
    log_.about(entry.envelope.queue_id).info(request.verb == QueueAction::restore ? "restore" : "purge", fields);
    return listing;
}

std::string DeletedMail::restore(const DeletedMessage& message, const RecipientSet& recipients,
                                 const QueueCommand& request) {
    const std::string& id = message.entry.id();
    RestoreMail restored{id, message.entry.envelope};
    Envelope& envelope = restored.envelope;
    envelope.held = holds_after_restore(message.entry, recipients);
    if (!message.has_free_id || !reopen_id_(id))
        envelope.id = message_id_at(time_in_message_id(id).value_or(envelope.arrived));
    // Should the answer be lost, a second try must not give two messages one ID.
    store_.remove(id, {});
    call(milter_, restored);

    HistoryEvent event =
        HistoryEvent::of(HistoryEvent::Kind::restored, envelope.message, recipients, operator_fields(request));
    std::tie(event.id, event.queue_id, event.subject) =
        std::tuple(envelope.id, envelope.queue_id, envelope.subject.value_or(""));
    if (envelope.id != id) event.reason = "it was deleted as " + id;
    history_.note(std::move(event));
    return envelope.id;
}

std::string DeletedMail::header_of(const Entry& entry, const std::string& name) const {
    try {
        return header_for_groups(header_in(SpoolFile(store_.file_of(entry.id())).headers(), name));
    } catch (const std::runtime_error&) {
        return "";  // it is damaged, or has just been dropped
    }
}

}  // namespace mailweir
