#include "delayq/service/delays.hpp"

#include "delayq/service/selector.hpp"

namespace mailweir {
namespace {

constexpr std::size_t max_groups = 20'000;

// By the first ID of each class.
using Members = std::map<PackedId, std::vector<PackedId>>;

Members classes_with(Queue& queue, const std::vector<Tag>& tags) {
    // Until the tags can be trusted, all classes are looked at.
    const bool uses_tags = !tags.empty() && queue.count_with(tags.front());
    Members members;
    queue.schedule().look_at_index([&](const ScheduleIndex& index) {
        const auto add = [&](const auto& classes) {
            for (const auto& [name, ids] : classes)
                if (members.size() <= max_groups) members.try_emplace(*ids.begin(), ids.begin(), ids.end());
        };
        if (!uses_tags) return add(index.classes());
        for (const Tag tag : tags)
            for (const std::int64_t number : index.classes_with(tag, max_groups + 1)) add(index.states_of(number));
    });
    return members;
}

CounterId counter_for(const Entry& entry, MailState state) {
    const HoldKind kind = state == MailState::frozen   ? HoldKind::frozen
                          : state == MailState::manual ? HoldKind::manual
                                                       : HoldKind::paced;
    const Hold* best = nullptr;
    for (const Part& part : entry.parts)
        for (const Hold& hold : part.standing.holds)
            if (best == nullptr || (hold.kind == kind && best->kind != kind)) best = &hold;
    return best == nullptr ? CounterId() : CounterId{best->rule, best->key};
}

void add_message(Delay& delay, PackedId id, const Forecast::Fate& fate, std::optional<TimePoint> due) {
    const auto& [place, expected, expires] = fate.outlook;
    if (delay.messages++ == 0 || (place && (!delay.place || place < delay.place))) {
        delay.id = id.text();
        delay.place = place;
    }
    if (expected) {
        keep_earliest(delay.expected, std::max(*expected, due.value_or(*expected)));
        delay.last_expected = std::max({delay.last_expected, expected, delay.expected});
    }
    if (expires) {
        ++delay.will_expire;
        keep_earliest(delay.expires, *expires);
    }
    if (fate.last != nullptr && fate.last->needed.recipients > delay.needed.recipients)
        delay.needed = fate.last->needed;
}

}  // namespace

SelectedMail select_like_mail(Queue& queue, const Selection& selection, const RelayOutages& outages) {
    Selector selector(selection, queue.settings().addresses, queue.now());
    Members members = selection.ids.empty() ? classes_with(queue, selector.tags()) : Members();
    for (const std::string& id : selection.ids)
        if (id.size() == sizeof(PackedId)) members[PackedId(id)] = {PackedId(id)};
    SelectedMail selected{.paused = queue.messages().paused(), .is_cut = members.size() > max_groups};
    const auto firsts = std::views::keys(members);
    for (Entry& entry : queue.schedule().get_all({firsts.begin(), firsts.end()})) {
        queue.apply_decisions(entry);
        const RecipientSet recipients = selector.select(entry);
        if (recipients.empty()) continue;
        Listing first = listing_of(entry, recipients, queue, outages, queue.now());
        const CounterId counter = counter_for(entry, first.state);
        selected.groups.push_back({std::move(first), counter, queue.would_return(entry),
                                   std::move(members.at(PackedId(entry.id()))),
                                   for_recipients(entry.envelope.message, {recipients.front()})});
    }
    return selected;
}

Delays delays_of(const SelectedMail& selected, const Forecast& forecast) {
    std::map<std::tuple<MailState, CounterId, std::string>, Delay> by_reason;
    for (const auto& [first, counter, is_returned, ids, message] : selected.groups) {
        const bool is_moving = first.state < MailState::manual;
        Delay* delay = nullptr;
        for (const PackedId id : ids) {
            const Forecast::Fate fate =
                is_moving ? forecast.fate_of(id, ids.size() == 1 ? &first.positions : nullptr) : Forecast::Fate();
            const CounterId& line = fate.last != nullptr ? fate.last->line : counter;
            if (delay == nullptr || delay->counter != line)
                delay = &by_reason
                             .try_emplace({first.state, line, first.priority}, Delay{.state = first.state,
                                                                                     .counter = line,
                                                                                     .reason = first.reason,
                                                                                     .priority = first.priority,
                                                                                     .is_returned = is_returned,
                                                                                     .message = message})
                             .first->second;
            add_message(*delay, id, fate, first.state == MailState::paced ? std::nullopt : first.due);
        }
    }
    Delays delays{.paused = selected.paused};
    for (auto& [name, delay] : by_reason) delays.all.push_back(std::move(delay));
    std::ranges::stable_sort(delays.all, std::greater(), &Delay::messages);
    if (selected.is_cut)
        delays.warnings.emplace_back("this is only a part of the mail: name one login, sender or message");
    if (!forecast.trouble().empty()) delays.warnings.push_back("some mail has no forecast: " + forecast.trouble());
    return delays;
}

}  // namespace mailweir
