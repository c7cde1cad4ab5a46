#include "replay/logs/arrivals.hpp"

#include <ranges>
#include <set>

#include "replay/logs/log_text.hpp"

namespace mailweir::replay {
namespace {

constexpr Duration gathering_time = std::chrono::hours(1);
constexpr std::size_t max_arrivals_kept = 50'000;
constexpr std::size_t max_recipients_kept = 500'000;
// How far apart two hops may log one handover, with a slow filter or a wrong clock between them.
constexpr Duration max_handover_gap = std::chrono::minutes(10);

template <class Iterator>
auto as_range(std::pair<Iterator, Iterator> ends) {
    return std::ranges::subrange(ends.first, ends.second);
}

// Returns the recipients as the client gave them, each once, with "" for each that the log does not name.
std::vector<std::string> recipients_of(const Arrival& arrival) {
    std::set<std::string_view> given;
    std::set<std::pair<std::string_view, std::string_view>> tried;
    for (const Arrival::Recipient& recipient : arrival.recipients) {
        given.insert(recipient.given);
        tried.emplace(recipient.given, recipient.expanded);
    }
    const std::uint64_t untried =
        arrival.recipient_count - std::min<std::uint64_t>(arrival.recipient_count, tried.size());
    // Held recipients are missing from Postfix's count, and are in Sendmail's.
    for (const Arrival* other : arrival.namesakes)
        if (other->released)
            for (const Arrival::Recipient& recipient : other->recipients) given.insert(recipient.given);
    std::vector<std::string> names(given.begin(), given.end());
    names.resize(arrival.count_is_expanded ? names.size() + untried : arrival.recipient_count);
    return names;
}

bool came_back_through_pipe(const Arrival& first, const Arrival& second) {
    const auto was_piped = [&](const Arrival::Recipient& recipient) {
        return std::ranges::count(first.recipients, recipient.given, &Arrival::Recipient::expanded) > 0;
    };
    return first.piped && second.message.local && (second.recipients.empty() || was_piped(second.recipients.front()));
}

}  // namespace

Arrival& Arrivals::open(const LogLine& line, std::string_view instance, std::string_view queue_id) {
    forget_queue_id(
        queue_id, [&](const Arrival* earlier) { return earlier->host == line.host && earlier->instance == instance; });
    Arrival& arrival = arrivals_.emplace_back(
        Arrival{++opened_, line.time, std::string(line.host), std::string(instance), std::string(queue_id)});
    by_queue_id_.emplace(arrival.queue_id, &arrival);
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
    if (message_id.empty() || message_id == "<>" || !arrival.message_id.empty()) return;
    arrival.message_id = message_id;
    const auto [known, is_new] = by_message_id_.try_emplace(arrival.message_id, &arrival);
    if (is_new) return;
    const bool may_be_same_mail = arrival.released || arrival.message.local;
    if (may_be_same_mail && known->second->number < arrival.number)
        known->second->namesakes.push_back(&arrival);
    else
        known->second = &arrival;
}

void Arrivals::add_recipient(Arrival& arrival, std::string_view given, std::string_view expanded) {
    arrival.recipients.push_back({std::string(given), std::string(expanded)});
    ++recipients_kept_;
}

void Arrivals::note_reply(Arrival* from, std::string_view reply, TimePoint now) {
    const std::string_view queue_id = queue_id_in_reply(reply);
    if (queue_id.empty() || mark_repeat(from, queue_id, now) || from == nullptr) return;
    // Another host's lines may be yet to come.
    if (from->handovers.empty() || from->handovers.back().queue_id != queue_id)
        from->handovers.push_back({std::string(queue_id), now});
}

bool Arrivals::mark_repeat(const Arrival* from, std::string_view queue_id, TimePoint handed_over) {
    const auto gap = [&](const Arrival* arrival) { return std::chrono::abs(arrival->time - handed_over); };
    Arrival* nearest = nullptr;
    for (const auto& [id, arrival] : as_range(by_queue_id_.equal_range(queue_id))) {
        const bool is_other_mail = from != nullptr && !from->message_id.empty() && !arrival->message_id.empty() &&
                                   from->message_id != arrival->message_id;
        if (arrival == from || is_other_mail || gap(arrival) > max_handover_gap) continue;
        if (nearest == nullptr || gap(arrival) < gap(nearest)) nearest = arrival;
    }
    if (nearest != nullptr) nearest->repeat = true;
    return nearest != nullptr;
}

void Arrivals::pass_on_old(TimePoint now) {
    while (!arrivals_.empty() && (arrivals_.front().time + gathering_time < now ||
                                  arrivals_.size() > max_arrivals_kept || recipients_kept_ > max_recipients_kept))
        pass_on_oldest();
}

void Arrivals::pass_on_all() {
    while (!arrivals_.empty()) pass_on_oldest();
}

void Arrivals::pass_on_oldest() {
    Arrival& arrival = arrivals_.front();
    for (const auto& [queue_id, time] : arrival.handovers) mark_repeat(&arrival, queue_id, time);
    for (Arrival* other : arrival.namesakes) {
        if (came_back_through_pipe(arrival, *other)) other->repeat = true;
        // Postfix logs no size for mail that a milter takes from it.
        if (other->released && arrival.message.size == 0) arrival.message.size = other->message.size;
    }
    if (arrival.accepted) pass_on(arrival);

    forget_queue_id(arrival.queue_id, [&](const Arrival* owner) { return owner == &arrival; });
    if (const auto known = by_message_id_.find(arrival.message_id);
        known != by_message_id_.end() && known->second == &arrival)
        by_message_id_.erase(known);
    recipients_kept_ -= arrival.recipients.size();
    arrivals_.pop_front();
}

void Arrivals::pass_on(Arrival& arrival) {
    if (arrival.released || arrival.repeat) {
        ++counts_.repeats;
        return;
    }
    Message& message = arrival.message;
    message.recipients = recipients_of(arrival);
    ++counts_.messages;
    counts_.recipients += message.recipients.size();
    counts_.unnamed_recipients += static_cast<std::uint64_t>(std::ranges::count(message.recipients, ""));
    keep_earliest(counts_.first, arrival.time);
    counts_.last = arrival.time;
    receiver_(message, arrival.time);
}

}  // namespace mailweir::replay
