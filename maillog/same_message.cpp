#include "maillog/same_message.hpp"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <set>
#include <utility>

#include "common/net/network.hpp"

namespace mailweir::maillog {
namespace {

// Some programs give all their mail one Message-ID.
constexpr int max_namesakes_compared = 100;
constexpr int max_neighbours_compared = 100;  // on each side

void take_from_sequel(Arrival& arrival, Arrival& sequel) {
    if (arrival.outcome != Arrival::Outcome::queued && sequel.outcome > arrival.outcome && sequel.is_accepted()) {
        arrival.outcome = sequel.outcome;
        if (arrival.of_postfix) {
            if (!arrival.sender_as_given) arrival.message.sender = sequel.message.sender;
            arrival.message.size = sequel.message.size;
            arrival.recipient_count = sequel.recipient_count;
            arrival.held_recipient = sequel.held_recipient;
        }
    }
    arrival.recipients_done += sequel.recipients_done;
    std::ranges::move(std::exchange(sequel.recipients, {}), std::back_inserter(arrival.recipients));
    std::ranges::move(std::exchange(sequel.handovers, {}), std::back_inserter(arrival.handovers));
    std::ranges::move(std::exchange(sequel.sequels, {}), std::back_inserter(arrival.sequels));
}

// A client that sends a message again has it take the same route. A filter's way back does not lead to the filter.
bool may_be_answer(const Arrival& first, const Arrival::Handover& handover, const Arrival& second) {
    if (std::chrono::abs(second.time - handover.time) > max_handover_gap) return false;
    const bool is_from_there = handover.address.empty() || is_loopback_address(handover.address)
                                   ? first.host == second.host && is_loopback_address(second.message.client)
                                   : handover.address == second.message.client;
    return is_from_there && std::ranges::count(second.recipients, handover.route, &Arrival::Recipient::route) == 0;
}

// A filter may split the recipients, and the way back may add a copy or rewrite the sender. A mailing list keeps the
// Message-ID too, but has another sender, and its own address does not come back.
bool has_same_envelope(const Arrival& first, std::size_t route, const Arrival& second) {
    std::set<std::string_view> sent;
    for (const Arrival::Recipient& recipient : first.recipients)
        if (recipient.route == route) sent.insert(recipient.expanded);
    std::set<std::string_view> back;
    for (const Arrival::Recipient& recipient : second.recipients) back.insert(recipient.given);
    if (back.empty() && second.held_recipient) back.insert(*second.held_recipient);
    const auto in_both = static_cast<std::size_t>(
        std::ranges::count_if(back, [&](std::string_view address) { return sent.contains(address); }));
    return in_both > 0 &&
           (in_both == back.size() || in_both == sent.size() || first.message.sender == second.message.sender);
}

// What a milter discarded has passed the milters, as mail on the way back does not.
bool came_back_from_filter(const Arrival& first, const Arrival::Handover& handover, const Arrival& second) {
    return second.message.user.empty() && !second.released && !second.is_sequel &&
           second.outcome != Arrival::Outcome::discarded && may_be_answer(first, handover, second) &&
           has_same_envelope(first, handover.route, second);
}

// For mail without a Message-ID, which may get one on the way back. The clues are weaker, so only one is taken.
Arrival* likeliest_return(const Arrival& arrival, const Arrival::Handover& handover, std::deque<Arrival>& kept) {
    const auto doubt = [&](const Arrival& other) {
        return std::pair(other.message.sender != arrival.message.sender, std::chrono::abs(other.time - handover.time));
    };
    const auto middle = std::ranges::lower_bound(kept, handover.time, {}, &Arrival::time);
    Arrival* likeliest = nullptr;
    for (Arrival& other : std::ranges::subrange(std::ranges::prev(middle, max_neighbours_compared, kept.begin()),
                                                std::ranges::next(middle, max_neighbours_compared, kept.end()))) {
        if (other.number <= arrival.number || other.filtered || !came_back_from_filter(arrival, handover, other))
            continue;
        if (likeliest == nullptr || doubt(other) < doubt(*likeliest)) likeliest = &other;
    }
    return likeliest;
}

// What has passed a second filter is also matched with the first arrival.
std::vector<Arrival*> returns_of(const Arrival& arrival, const Arrival::Handover& handover, std::deque<Arrival>& kept) {
    std::vector<Arrival*> returns;
    if (handover.taker != nullptr) {
        if (handover.taker->host == arrival.host) returns.push_back(handover.taker);
    } else if (handover.to_mailbox) {
        return {};
    } else if (arrival.message_id.empty()) {
        if (Arrival* likeliest = likeliest_return(arrival, handover, kept)) returns.push_back(likeliest);
    }
    Arrival* other = arrival.next_namesake;
    for (int compared = 0; other != nullptr && compared < max_namesakes_compared; ++compared) {
        if (came_back_from_filter(arrival, handover, *other)) returns.push_back(other);
        other = other->next_namesake;
    }
    return returns;
}

bool looks_released(const Arrival& first, const Arrival& second) {
    return second.service_unknown && first.outcome == Arrival::Outcome::discarded &&
           second.outcome != Arrival::Outcome::discarded && !second.repeat &&
           first.message.client == second.message.client && first.message.user == second.message.user;
}

}  // namespace

void gather(Arrival& arrival) {
    while (!arrival.sequels.empty()) {
        Arrival& sequel = *arrival.sequels.back();
        arrival.sequels.pop_back();
        take_from_sequel(arrival, sequel);
    }
}

void follow_filters(Arrival& arrival, std::deque<Arrival>& kept) {
    if (arrival.filtered) return;
    std::set<std::size_t> routes_to_filters;
    std::set<std::string> went_on;
    Troubles troubles;
    std::set<std::string> to_mailbox;
    for (const Arrival::Handover& handover : arrival.handovers) {
        for (Arrival* back : returns_of(arrival, handover, kept)) {
            back->repeat = back->filtered = true;
            if (back->host != arrival.host) continue;  // It is the next hop.
            routes_to_filters.insert(handover.route);
            gather(*back);
            for (const Arrival::Recipient& recipient : back->recipients) {
                if (recipient.left) went_on.insert(recipient.given);
                troubles.note(recipient.given, recipient.blame, recipient.left);
                if (recipient.to_mailbox) to_mailbox.insert(recipient.given);
            }
        }
    }
    for (Arrival::Recipient& recipient : arrival.recipients) {
        if (!routes_to_filters.contains(recipient.route)) continue;
        recipient.left = recipient.left && went_on.contains(recipient.expanded);
        recipient.blame = std::max(recipient.blame, troubles.of(recipient.expanded));
        recipient.to_mailbox = to_mailbox.contains(recipient.expanded);
    }
}

std::vector<const Arrival*> releases_of(const Arrival& arrival, std::deque<Arrival>& kept) {
    std::vector<const Arrival*> releases;
    for (Arrival* other = arrival.next_namesake; other != nullptr; other = other->next_namesake) {
        other->released = other->released || looks_released(arrival, *other);
        if (other->released) {
            gather(*other);
            follow_filters(*other, kept);
            releases.push_back(other);
        } else if (!other->repeat) {
            break;  // What is released after this may be its own.
        }
    }
    return releases;
}

}  // namespace mailweir::maillog
