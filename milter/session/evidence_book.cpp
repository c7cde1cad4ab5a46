#include "milter/session/evidence_book.hpp"

#include <algorithm>

#include "common/mail/mime.hpp"

namespace mailweir {
namespace {

void keep_latest(std::vector<std::string>& latest, std::string text) {
    constexpr std::size_t kept = 5;
    std::erase(latest, text);
    latest.push_back(std::move(text));
    if (latest.size() > kept) latest.erase(latest.begin());
}

void note_origin(Evidence& evidence, const Origin& origin) {
    const Message& message = *origin.message;
    keep_latest(evidence.clients, client_in_words(message));
    if (evidence.its_lead == 0) evidence.main_client = message.client;
    evidence.main_client == message.client ? ++evidence.its_lead : --evidence.its_lead;
    if (const std::string network = origin.value_of({KeyField::Kind::network}, "");
        !network.empty() && (!message.local || message.is_identified))
        keep_latest(evidence.networks, message.asn.empty() ? network : network + " (AS" + message.asn + ')');
    if (!message.country.empty()) keep_latest(evidence.countries, message.country);
}

}  // namespace

std::string client_in_words(const Message& message) {
    return message.local && message.trusted_client.empty() ? "the sendmail command" : message.client;
}

void EvidenceBook::gather(const std::string& key, TimePoint thawed, Duration period, const Origin& origin,
                          const Verdict& verdict, std::string_view subject, TimePoint now) {
    constexpr std::size_t max_keys = 1000;
    std::string decoded = decoded_subject(subject);
    const std::scoped_lock lock(mutex_);
    if (by_key_.size() > max_keys)
        by_key_.erase(std::ranges::min_element(by_key_, {}, [](const auto& named) { return named.second.last; }));
    Evidence& evidence = by_key_[key];
    if (evidence.last + period < now || evidence.last < thawed) evidence = {.first = now};
    evidence.last = now;
    note_origin(evidence, origin);
    keep_latest(evidence.subjects, std::move(decoded));
    if (verdict.strangers) evidence.strangers_held += common_to(verdict.all_held(), *verdict.strangers).size();
}

std::optional<Evidence> EvidenceBook::find(const std::string& key, TimePoint thawed) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_key_.find(key);
    return found != by_key_.end() && found->second.last >= thawed ? std::optional(found->second) : std::nullopt;
}

Evidence EvidenceBook::find(const std::string& key, TimePoint thawed, const Origin& origin) {
    if (auto found = find(key, thawed)) return std::move(*found);
    Evidence evidence;
    note_origin(evidence, origin);
    return evidence;
}

void Evidence::add(const Evidence& other) {
    for (const auto list : {&Evidence::clients, &Evidence::networks, &Evidence::countries, &Evidence::subjects})
        for (const std::string& text : other.*list)
            if (std::ranges::count(this->*list, text) == 0) (this->*list).push_back(text);
    const bool agrees = main_client == other.main_client;
    if (other.its_lead > its_lead) main_client = other.main_client;
    its_lead =
        agrees ? its_lead + other.its_lead : std::max(its_lead, other.its_lead) - std::min(its_lead, other.its_lead);
    strangers_held += other.strangers_held;
    first = std::min(first, other.first);
    last = std::max(last, other.last);
}

}  // namespace mailweir
