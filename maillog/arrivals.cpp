#include "maillog/arrivals.hpp"

#include <ranges>
#include <set>

#include "common/net/network.hpp"
#include "maillog/log_text.hpp"
#include "maillog/same_message.hpp"

namespace mailweir::maillog {
namespace {

constexpr std::size_t recipients_kept_for_each = 10;

template <class Iterator>
auto as_range(std::pair<Iterator, Iterator> ends) {
    return std::ranges::subrange(ends.first, ends.second);
}

// Returns the recipients as the client gave them, each once, with "" for each that the log does not name.
std::vector<std::string> recipients_of(const Arrival& arrival, const std::vector<const Arrival*>& releases,
                                       const Arrivals::IsCopy& is_copy) {
    std::set<std::string_view> given;
    std::set<std::pair<std::string_view, std::string_view>> tried;
    for (const Arrival::Recipient& recipient : arrival.recipients) {
        given.insert(recipient.given);
        tried.emplace(recipient.given, recipient.expanded);
    }
    if (given.empty() && arrival.held_recipient) given.insert(*arrival.held_recipient);
    const auto logged = std::max<std::uint64_t>({given.size(), tried.size(), arrival.recipients_done});
    // Held recipients are missing from Postfix's count, and are in Sendmail's.
    for (const Arrival* release : releases)
        for (const Arrival::Recipient& recipient : release->recipients) given.insert(recipient.given);
    for (const std::string& added : arrival.added) given.erase(added);

    std::vector<std::string> names(given.begin(), given.end());
    // A client may also write to the archive.
    if (!std::ranges::all_of(names, is_copy)) std::erase_if(names, is_copy);
    std::uint64_t count = arrival.recipient_count;
    if (arrival.of_postfix) count = names.size() + count - std::min(count, logged);
    // Until Postfix queues a message, only the total of its connection tells how many recipients it has.
    if (arrival.outcome != Arrival::Outcome::queued && arrival.connection && arrival.connection->transactions == 1)
        count = std::max(count, arrival.connection->recipients_taken.value_or(0));
    names.resize(count);
    return names;
}

RecipientSet recipients_that(bool Arrival::Recipient::* fate, const Arrival& arrival,
                             std::vector<const Arrival*> parts) {
    parts.push_back(&arrival);
    std::set<std::string_view> gone;
    for (const Arrival* part : parts)
        for (const Arrival::Recipient& recipient : part->recipients)
            if (recipient.*fate && !recipient.given.empty()) gone.insert(recipient.given);
    const std::vector<std::string>& names = arrival.message.recipients;
    RecipientSet left = first_recipients(names.size());
    std::erase_if(left, [&](std::uint32_t position) { return !gone.contains(names[position]); });
    return left;
}

Troubles troubles_of(const Arrival& arrival, std::vector<const Arrival*> parts) {
    parts.insert(parts.begin(), &arrival);
    Troubles troubles;
    for (const Arrival* part : parts)
        for (const Arrival::Recipient& recipient : part->recipients)
            troubles.note(recipient.given, recipient.blame, recipient.left);
    return troubles;
}

// Bounces, notices and address probes pass no milter.
bool is_mtas_own(const Arrival& arrival) {
    return arrival.message.sender.empty() || arrival.message.sender.starts_with("double-bounce");
}

}  // namespace

Arrival::Handover handover_by(const LogLine& line, std::string_view mailer, std::string_view relay,
                              std::string_view reply) {
    const std::hash<std::string_view> hash;
    const std::string_view address = client_address_in(relay);
    const bool is_unix_socket = address.find('/') != std::string_view::npos;
    return {line.time, hash(mailer) ^ hash(relay), std::string(is_unix_socket ? "" : address),
            std::string(queue_id_in_reply(reply))};
}

void ArrivalCounts::Oddity::note(const Arrival& arrival, std::uint64_t more) {
    if (count == 0) first = arrival.queue_id;
    count += more;
}

Arrival& Arrivals::open(const LogLine& line, std::string_view instance, std::string_view queue_id) {
    forget_queue_id(
        queue_id, [&](const Arrival* earlier) { return earlier->host == line.host && earlier->instance == instance; });
    Arrival& arrival = arrivals_.emplace_back(
        Arrival{++opened_, line.time, std::string(line.host), std::string(instance), std::string(queue_id)});
    arrival.of_postfix = line.is_of_postfix() || line.is_of_mailscanner();
    by_queue_id_.emplace(arrival.queue_id, &arrival);
    return arrival;
}

Arrival& Arrivals::open_without_origin(const LogLine& line, std::string_view instance, std::string_view queue_id) {
    Arrival& arrival = open(line, instance, queue_id);
    arrival.has_origin = false;
    arrival.repeat = still_queued_.erase(arrival.queue_id) > 0;
    return arrival;
}

void Arrivals::forget_queue_id(std::string_view queue_id, const std::function<bool(const Arrival*)>& is_owner) {
    const auto owners = as_range(by_queue_id_.equal_range(queue_id));
    const auto found = std::ranges::find_if(owners, is_owner, [](const auto& entry) { return entry.second; });
    if (found != owners.end()) by_queue_id_.erase(found);
}

Arrival* Arrivals::find(const LogLine& line, std::string_view instance, std::string_view queue_id) {
    // A service may log under a name of its own, so the instance need not match. It only decides among several matches.
    Arrival* found = nullptr;
    for (const auto& [id, arrival] : as_range(by_queue_id_.equal_range(queue_id)))
        if (!arrival->ended && arrival->host == line.host && (found == nullptr || arrival->instance == instance))
            found = arrival;
    return found;
}

void Arrivals::set_message_id(Arrival& arrival, std::string_view message_id) {
    if (message_id.empty() || message_id == "<>" || !arrival.message_id.empty() || !arrival.has_origin) return;
    arrival.message_id = message_id;
    if (const auto last = last_by_message_id_.find(message_id); last != last_by_message_id_.end()) {
        if (last->second->number > arrival.number) return;
        last->second->next_namesake = &arrival;
        last_by_message_id_.erase(last);
    }
    last_by_message_id_.emplace(arrival.message_id, &arrival);
}

void Arrivals::add_recipient(Arrival& arrival, Arrival::Recipient recipient) {
    arrival.recipients.push_back(std::move(recipient));
    ++recipients_kept_;
}

void Arrivals::add_sequel(Arrival* earlier, Arrival& sequel) {
    if (earlier != nullptr && earlier->number < sequel.number) earlier->sequels.push_back(&sequel);
    sequel.repeat = sequel.is_sequel = true;
}

void Arrivals::note_handover(Arrival& from, Arrival::Handover handover) {
    mark_repeat(from, handover);
    const Arrival::Handover* last = from.handovers.empty() ? nullptr : &from.handovers.back();
    if (last == nullptr || last->route != handover.route || last->queue_id != handover.queue_id ||
        last->taker != handover.taker || last->time + std::chrono::minutes(1) < handover.time)
        from.handovers.push_back(std::move(handover));
}

// An ID that is not found is kept for another try, as another host's lines may be yet to come.
void Arrivals::mark_repeat(const Arrival& from, Arrival::Handover& handover) {
    if (handover.queue_id.empty()) return;
    const auto gap = [&](const Arrival* arrival) { return std::chrono::abs(arrival->time - handover.time); };
    Arrival* nearest = nullptr;
    for (const auto& [id, arrival] : as_range(by_queue_id_.equal_range(handover.queue_id))) {
        const bool is_other_mail =
            !from.message_id.empty() && !arrival->message_id.empty() && from.message_id != arrival->message_id;
        if (arrival == &from || is_other_mail || gap(arrival) > max_handover_gap) continue;
        if (nearest == nullptr || gap(arrival) < gap(nearest)) nearest = arrival;
    }
    if (nearest == nullptr) return;
    nearest->repeat = true;
    handover.queue_id.clear();
    if (from.number < nearest->number && nearest->has_origin) handover.taker = nearest;
}

// The ID in a reply is only the receiver's word. So the mail must also have come from that receiver, without a login.
std::string Arrivals::id_after_filter(const DeliveryAttempt& sent) const {
    const Arrival* first = nullptr;
    for (const auto& [id, arrival] : as_range(by_queue_id_.equal_range(sent.queue_id))) first = arrival;
    const std::string_view filter = sent.address();
    const auto has_come_back = [&](const Arrival& second) {
        const std::string& client = second.message.client;
        return (filter.empty() || is_loopback_address(filter) ? is_loopback_address(client) : client == filter) &&
               second.message.user.empty() && !second.released && (first == nullptr || first->number < second.number) &&
               std::chrono::abs(second.time - sent.time) <= max_handover_gap;
    };
    for (const auto& [id, named] : as_range(by_queue_id_.equal_range(queue_id_in_reply(sent.reply))))
        if (has_come_back(*named)) return named->queue_id;
    // After LMTP, this may also be a mailbox's redirect. That has other recipients, so their outcomes count for nobody.
    const Arrival* next = first == nullptr || sent.is_surely_to_mailbox() ? nullptr : first->next_namesake;
    return next != nullptr && has_come_back(*next) ? next->queue_id : "";
}

void Arrivals::pass_on_surplus() {
    while (arrivals_.size() > capacity_ || recipients_kept_ > capacity_ * recipients_kept_for_each) pass_on_oldest();
}

void Arrivals::pass_on_all() {
    while (!arrivals_.empty()) pass_on_oldest();
}

void Arrivals::pass_on_oldest() {
    Arrival& arrival = arrivals_.front();
    gather(arrival);
    for (Arrival::Handover& handover : arrival.handovers) mark_repeat(arrival, handover);
    follow_filters(arrival, arrivals_);
    account_for(arrival);

    if (arrival.of_postfix && !arrival.ended && (arrival.is_accepted() || arrival.has_content)) {
        if (still_queued_.size() >= capacity_) still_queued_.erase(still_queued_.begin());
        still_queued_.insert(arrival.queue_id);
    }
    forget_queue_id(arrival.queue_id, [&](const Arrival* owner) { return owner == &arrival; });
    if (const auto last = last_by_message_id_.find(arrival.message_id);
        last != last_by_message_id_.end() && last->second == &arrival)
        last_by_message_id_.erase(last);
    recipients_kept_ -= arrival.recipients.size();
    arrivals_.pop_front();
}

void Arrivals::account_for(Arrival& arrival) {
    const bool was_given_up = arrival.connection && arrival.connection->took_no_message;
    if (arrival.released || arrival.repeat) {
        if (arrival.is_accepted() && (arrival.has_origin || arrival.is_sequel)) ++counts_.repeats;
    } else if (!arrival.has_origin) {
        // Only the sender tells the MTA's own mail apart, and the lines of a delivery lack it.
        if (arrival.is_accepted() ? !is_mtas_own(arrival) : !arrival.recipients.empty())
            counts_.without_origin.note(arrival);
    } else if (arrival.outcome == Arrival::Outcome::unknown) {
        if (arrival.has_content && !was_given_up) counts_.without_outcome.note(arrival);
    } else if (arrival.outcome == Arrival::Outcome::on_hold ? arrival.has_content && !was_given_up
                                                            : arrival.is_accepted()) {
        pass_on(arrival);
    }
}

void Arrivals::pass_on(Arrival& arrival) {
    Message& message = arrival.message;
    const std::vector<const Arrival*> releases = releases_of(arrival, arrivals_);
    // Postfix logs no size for mail that a milter takes from it.
    if (message.size == 0 && !releases.empty()) message.size = releases.front()->message.size;
    message.recipients = recipients_of(arrival, releases, is_copy_);
    const auto unnamed = static_cast<std::uint64_t>(std::ranges::count(message.recipients, ""));
    ++counts_.messages;
    counts_.recipients += message.recipients.size();
    counts_.unnamed_recipients += unnamed;
    // The milter is shown the sendmail command's sender after the rewrite.
    if (arrival.of_postfix && !arrival.sender_as_given && !message.local) ++counts_.senders_as_queued;
    note_added_recipients(arrival, message.recipients.size() - unnamed);
    usual_.note_message(message.recipients);
    keep_earliest(counts_.first, arrival.time);
    counts_.last = arrival.time;
    LoggedMail mail{.arrived = arrival.time,
                    .left = recipients_that(&Arrival::Recipient::left, arrival, releases),
                    .troubles = troubles_of(arrival, releases),
                    .to_mailbox = recipients_that(&Arrival::Recipient::to_mailbox, arrival, releases)};
    mail.message = std::move(message);
    receiver_(mail);
}

void Arrivals::note_added_recipients(const Arrival& arrival, std::uint64_t named) {
    if (!arrival.connection) return;
    Connection& connection = *arrival.connection;
    connection.recipients_seen += named;
    if (const auto taken = connection.recipients_taken; taken && connection.recipients_seen > *taken)
        counts_.added_recipients.note(arrival, std::min(named, connection.recipients_seen - *taken));
}

}  // namespace mailweir::maillog
