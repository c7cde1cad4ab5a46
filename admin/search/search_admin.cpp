#include "admin/search/search_admin.hpp"

#include <fmt/format.h>

#include "admin/keys/usage_admin.hpp"
#include "admin/keys/usage_rows.hpp"

namespace mailweir {
namespace {

constexpr Duration time_to_search = std::chrono::milliseconds(400);
constexpr std::size_t most_keys = 10;

bool may_be_domain(const std::string& text) {
    return text.find('.') != std::string::npos && text.find_first_of("@*?/ ") == std::string::npos &&
           !text.starts_with('.');
}

// The selectors that the text may be a value of.
std::vector<HeldList> lists_to_try(const std::string& who) {
    if (Network::parse(who)) return {{"client", who}};
    if (const Per per = per_of(who); !per.empty() || who == "global") {
        const bool is_owner = per == Per{{KeyField::Kind::user}} || per == Per{{KeyField::Kind::sender}};
        if (is_owner) return {{per.front().name(), who.substr(who.find(':') + 1)}};
        return {{"key", who}};
    }
    if (may_be_domain(who))
        return {{"user", who}, {"user", '@' + who}, {"sender", '@' + who}, {"recipient", '@' + who}, {"key", who}};
    if (who.find_first_of("@*") == std::string::npos && !who.starts_with('.')) return {{"user", who}, {"key", who}};
    return {{"user", who}, {"sender", who}, {"recipient", who}};
}

Selection selection_of(const HeldList& list) {
    Selection selection;
    for (const SelectorParameter& selector : selectors())
        if (selector.argument.name == list.selector) selector.set(selection, {list.value});
    return selection;
}

bool has_same_mail(const HeldList& one, const HeldList& other) {
    const auto first_id = [](const DelayReport& report) { return report.delay.id; };
    return one.delays.messages == other.delays.messages &&
           std::ranges::equal(one.delays.all, other.delays.all, {}, first_id, first_id);
}

// Returns the keys of those who have sent the mail that was found. Mail that was found by its recipient is somebody
// else's.
std::vector<std::string> senders_found(const std::string& who, const SearchResult& result) {
    std::vector<std::string> keys;
    const auto add = [&](const std::string& user, const std::string& sender) {
        const std::string key = key_as_typed(owner_of({.sender = sender, .user = user}, {}));
        if (!(user + sender).empty() && keys.size() < most_keys && std::ranges::count(keys, key) == 0)
            keys.push_back(key);
    };
    for (const HeldList& list : result.lists)
        for (const DelayReport& report : list.delays.all)
            if (list.selector != "recipient" && list.selector != "key")
                add(report.delay.message.user, report.delay.message.sender);
    if (result.trace.fates.empty()) return keys;
    const RecordQuery query{.who = {who}};
    const HistoryFilter filter(query);
    for (const RecipientFate& fate : result.trace.fates)
        if (const HistoryEvent& event = fate.event; filter.wants(
                {.terms = HistoryEvent{.user = event.user, .sender = event.sender, .client = event.client}.terms({})}))
            add(event.user, event.sender);
    return keys;
}

}  // namespace

SearchResult SearchAdmin::search(const std::string& text) const {
    constexpr std::size_t most_fates = 10;
    const std::string who(trim(text));
    SearchResult result{.message_id = TraceAdmin(*this).message_named(who)};
    if (!result.message_id.empty()) return {SearchResult::Outcome::message, result.message_id};

    auto traced = std::async(std::launch::async,
                             [&] { return TraceAdmin(*this).trace({.who = who, .most = most_fates, .time = {}}); });
    auto refused = std::async(std::launch::async, [&] {
        const RecordQuery query{.since = system_now() - std::chrono::days(1),
                                .who = {who},
                                .events = {HistoryEvent::Kind::refused, HistoryEvent::Kind::discarded}};
        return RecordAdmin(*this).history(query, {.most = 1});
    });
    const bool has_all_held = find_held_mail(who, result);
    try {
        result.trace = traced.get();
        RecordPage<HistoryEvent> refusals = refused.get();
        if (!refusals.records.empty()) result.refusal = {std::move(refusals.records.front().record)};
        if (refusals.records.empty() && !refusals.next.empty())
            result.warnings.insert("refusals from before " + rfc3339(refusals.searched_until) +
                                   " have not been searched");
    } catch (const Failure& failure) {
        if (failure.exit_code() == EX_DATAERR)
            result.warnings.insert("the history is damaged, and has not been searched");
        if (failure.exit_code() != EX_USAGE && failure.exit_code() != EX_DATAERR) throw;
    }
    result.warnings.insert(result.trace.unknowns.begin(), result.trace.unknowns.end());
    try {
        if (result.refusal) explain_refusal(*result.refusal);
        find_keys(who, result);
    } catch (const Failure& failure) {
        if (!failure.is_outage()) throw;
        result.warnings.insert("the milter does not answer, so limits and freezes are not known");
    }

    using enum SearchResult::Outcome;
    const bool is_known = !result.keys.empty() || !result.trace.fates.empty();
    result.outcome = is_known ? none_held : unknown;
    if (!has_all_held || (!is_known && !result.warnings.empty())) result.outcome = incomplete;
    if (!result.lists.empty()) result.outcome = held;
    return result;
}

bool SearchAdmin::find_held_mail(const std::string& who, SearchResult& result) const {
    bool is_complete = true;
    try {
        for (HeldList& list : lists_to_try(who)) {
            // A bare value as a key is the last resort, since the other readings have the same mail.
            if (list.selector == "key" && !result.lists.empty()) continue;
            list.delays = WhyAdmin(*this).delays_of(selection_of(list), time_to_search);
            is_complete = is_complete && list.delays.is_complete;
            if (list.delays.messages > 0 || !list.delays.is_complete)
                result.warnings.insert(list.delays.warnings.begin(), list.delays.warnings.end());
            if (list.delays.messages > 0 &&
                std::ranges::none_of(result.lists, std::bind_front(has_same_mail, std::cref(list))))
                result.lists.push_back(std::move(list));
        }
    } catch (const Failure& failure) {
        if (!failure.is_outage()) throw;
        result.warnings.insert("delayq or the milter does not answer, so which mail is held is not known");
        return false;
    }
    return is_complete;
}

// The milter has empty limits for any text, so a key counts only with some sign of its mail.
void SearchAdmin::find_keys(const std::string& who, SearchResult& result) const {
    const std::vector<std::string> senders = senders_found(who, result);
    if (const auto client = Network::parse(who); client && !senders.empty() && actor().scope.is_whole_site())
        add_key("client:" + who, true, result);
    for (const std::string& key : senders) add_key(key, true, result);
    add_key(who, false, result);
    if (may_be_domain(who)) add_key('@' + who, false, result);
    if (result.keys.size() > most_keys)
        result.warnings.insert("more keys match: search for one address to see its limits");
    result.keys.resize(std::min(result.keys.size(), most_keys));
    for (KeyInUse& key : result.keys) {
        key.raises = raises_for(key.usage);
        const Per per = per_of(key.key);
        if (!is_of_sending_side(per)) continue;
        if (const std::vector<Directive> freezes = DirectiveAdmin(*this).freezes_over(key.key); !freezes.empty())
            key.frozen_by = freezes.front().counter.key;
        key.may_be_frozen = !key.frozen_by && per.size() == 1 &&
                            (per.front().is_address() || per.front().kind == KeyField::Kind::client);
    }
}

void SearchAdmin::add_key(const std::string& typed, bool has_mail, SearchResult& result) const {
    const std::vector<Usage> rows = usage_if_any(typed, result.warnings);
    const auto is_own = [&](const Usage& row) { return has_mail && per_of(row.counter.key) == per_of(typed); };
    const auto is_new = [&](const std::string& key) {
        return std::ranges::count(result.keys, key, &KeyInUse::key) == 0;
    };
    // No rule need count a key for it to be frozen.
    if (has_mail && std::ranges::none_of(rows, is_own) && is_new(typed) && actor().scope.has_typed(typed))
        result.keys.push_back({typed});
    for (const Usage& row : rows) {
        // A wider freeze marks the rows of any text in its domain.
        const bool is_in_use =
            row.used > 0 || row.waiting || row.held > 0U || row.correspondents > 0U || row.limit_from == "run-time" ||
            row.limit_from.starts_with("source:") || row.backed_off_from ||
            (row.frozen && std::ranges::count(DirectiveAdmin(*this).freezes_over(row.counter.key), row.counter.key,
                                              [](const Directive& freeze) { return freeze.counter.key; }) > 0);
        if (!(is_own(row) || is_in_use) || !is_new(row.counter.key) || result.keys.size() > most_keys) continue;
        KeyInUse& key = result.keys.emplace_back(KeyInUse{row.counter.key});
        std::ranges::copy_if(rows, std::back_inserter(key.usage),
                             [&](const Usage& one) { return one.counter.key == key.key; });
    }
}

std::vector<Usage> SearchAdmin::usage_if_any(const std::string& key, std::set<std::string>& warnings) const {
    std::vector<Usage> rows;
    try {
        const auto keep = [&](std::vector<Usage> page) { std::ranges::move(page, std::back_inserter(rows)); };
        for (std::string& warning : UsageAdmin(*this).usage(key, keep, PageBudget()))
            if (warning.starts_with("the store") || warning.starts_with("a count")) warnings.insert(std::move(warning));
    } catch (const Failure& failure) {
        if (failure.exit_code() != EX_USAGE && failure.exit_code() != EX_NOPERM) throw;  // no key, or another domain's
    }
    return rows;
}

void SearchAdmin::explain_refusal(RefusalReport& refusal) const {
    const HistoryEvent& event = refusal.event;
    const bool is_dropped = event.kind == HistoryEvent::Kind::discarded;
    refusal.sentences = {
        fmt::format("Mail was {} at {}.", is_dropped ? "accepted and dropped" : "refused", rfc3339(event.time))};
    if (!event.reply.empty()) refusal.sentences.push_back("The reply was: " + event.reply + '.');
    refusal.sentences.emplace_back(event.reply.starts_with('4')
                                       ? "A mail server tries again by itself; a person has to send it again."
                                       : "It has to be sent again.");
    std::set<std::string> unused;
    std::vector<Usage> rows = event.key.empty() ? std::vector<Usage>() : usage_if_any(event.key, unused);
    std::erase_if(rows, [&](const Usage& row) { return row.counter != CounterId{event.rule, event.key}; });
    const auto full = std::ranges::find(rows, true, &Usage::full);
    if (full == rows.end() || full->period == "message") return;
    refusal.sentences.insert(refusal.sentences.begin() + 1,
                             fmt::format("Under the rule {}, {} has used {}, and has room again {}.", event.rule,
                                         event.key, full->text(), time_in_words(full->next_free)));
    refusal.raises = raises_for(rows);
}

Incident SearchAdmin::incident(const std::string& key) const {
    const std::string own = key_in_scope(key);
    const std::vector<Directive> freezes = DirectiveAdmin(*this).freezes_over(own);
    Incident incident;
    if (freezes.empty()) return incident;
    const std::string& first = freezes.front().counter.key;
    if (!equal_ignoring_case(first, own)) return {.frozen_by = first};
    incident.freeze = freezes.front();
    try {
        incident.other_mail = WhyAdmin(*this).delays_of({.key = first});
    } catch (const Failure& failure) {
        if (!failure.is_outage()) throw;  // The page's list of frozen mail says so.
    }
    std::erase_if(incident.other_mail.all, [](const DelayReport& report) {
        return report.delay.state != MailState::manual && report.delay.state != MailState::failed;
    });
    return incident;
}

void describe(const HeldList& list, JsonFields& fields) {
    fields.add("selector", OneOf{list.selector, {"user", "sender", "recipient", "client", "key"}},
               "With `value`, it lists this mail");
    fields.add("value", list.value);
    fields.add("messages", list.delays.messages);
    fields.add("delays", list.delays.all);
}

void describe(const KeyInUse& key, JsonFields& fields) {
    fields.add("key", key.key);
    fields.add("usage", key.usage);
    fields.add("raises", key.raises, "One for each rule");
    fields.add("frozen_by", key.frozen_by, "The key of the freeze that holds it; empty if that is outside the scope");
    fields.add("may_be_frozen", key.may_be_frozen);
}

void describe(const SearchResult& result, JsonFields& fields) {
    fields.set_name("SearchResult");
    fields.add(
        "outcome", result.outcome,
        "`message`: the text is an ID. `none_held`: it is known, and no mail waits. `incomplete`: see `warnings`.");
    fields.add("message_id", null_if_empty(result.message_id));
    fields.add("held", result.lists);
    fields.add("refusal",
               nested_or_null(result.refusal,
                              [](const RefusalReport& report, JsonFields& refusal) {
                                  refusal.add("time", report.event.time);
                                  refusal.add("sentences", report.sentences);
                                  refusal.add("raises", report.raises, "If its rule is still full");
                              }),
               "The latest of the last day");
    fields.add("keys", result.keys, "Those that its mail is under");
    fields.add("trace", result.trace);
    fields.add("warnings", result.warnings, "What has not been searched");
}

void describe(const Incident& incident, JsonFields& fields) {
    fields.set_name("Incident");
    fields.add("freeze", incident.freeze, "The key's own");
    fields.add("frozen_by", incident.frozen_by,
               "If it has none: the key of a wider one, or empty if that is outside the scope");
    fields.add("other_mail", incident.other_mail.all, "Of the key: manual or failed, which a thaw does not let go");
}

}  // namespace mailweir
