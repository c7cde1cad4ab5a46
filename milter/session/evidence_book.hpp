// The EvidenceBook keeps what the notice of a freeze tells about a key's latest mail past its limits. It is only in
// this node's memory, and any thread may use it.
#pragma once

#include <map>
#include <mutex>

#include "limiter/decision/verdict.hpp"

namespace mailweir {

// Each list has the latest few different ones.
struct Evidence {
    // Adds what another node has seen.
    void add(const Evidence& other);

    std::vector<std::string> clients;
    std::vector<std::string> networks;
    std::vector<std::string> countries;
    std::vector<std::string> subjects;
    // The client that has sent most of the mail, if any has sent more than half, by Boyer and Moore's vote.
    std::string main_client;
    std::uint64_t its_lead = 0;
    std::uint64_t strangers_held = 0;
    TimePoint first = TimePoint::max();
    TimePoint last;
};
BOOST_DESCRIBE_STRUCT(Evidence, (),
                      (clients, networks, countries, subjects, main_client, its_lead, strangers_held, first, last))

// A node that has frozen a key sends this to the others.
struct AskEvidence {
    static constexpr std::string_view name = "evidence";
    using Reply = std::optional<Evidence>;
    std::string key;
};
BOOST_DESCRIBE_STRUCT(AskEvidence, (), (key))

class EvidenceBook {
public:
    // Evidence from before the key's last thaw, or before a whole period without any, is dropped. The subject is the
    // raw header value.
    void gather(const std::string& key, TimePoint thawed, Duration period, const Origin& origin, const Verdict& verdict,
                std::string_view subject, TimePoint now);
    // Returns the key's evidence since that thaw. It stays, since another node may freeze the key in the same moment.
    std::optional<Evidence> find(const std::string& key, TimePoint thawed);
    // The same, but if there is none, the message gives some.
    Evidence find(const std::string& key, TimePoint thawed, const Origin& origin);

private:
    std::mutex mutex_;
    std::map<std::string, Evidence> by_key_;
};

std::string client_in_words(const Message& message);

}  // namespace mailweir
