// The methods of RedisStore on correspondents: see correspondents.lua.
#include "common/base/text.hpp"
#include "limiter/store/redis/script_call.hpp"

namespace mailweir {
namespace {

// How an owner's record begins as it passes to or from the script. Its pairs follow.
struct OwnerHead {
    HashKey secret;
    boost::endian::little_uint32_t memory;
};

std::string value_of_record(const OwnerRecord& record) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(record.memory).count();
    const OwnerHead head{record.secret, static_cast<std::uint32_t>(seconds)};
    return std::string(reinterpret_cast<const char*>(&head), sizeof head)
        .append(reinterpret_cast<const char*>(record.pairs.data()), record.pairs.size() * sizeof(CorrespondentPair));
}

OwnerRecord record_in(const std::string& owner, std::string_view value) {
    OwnerHead head{};
    value.remove_prefix(value.copy(reinterpret_cast<char*>(&head), sizeof head));
    OwnerRecord record{owner, head.secret, std::chrono::seconds(head.memory)};
    record.pairs.resize(value.size() / sizeof(CorrespondentPair));
    if (!record.pairs.empty())
        value.copy(reinterpret_cast<char*>(record.pairs.data()), record.pairs.size() * sizeof(CorrespondentPair));
    return record;
}

}  // namespace

std::string RedisStore::name_of_owner(const std::string& owner, Format format) const {
    return prefix_of(format) + "correspondents:" + with_percent_escapes(owner);
}

OwnerPage RedisStore::scan_owners(std::uint64_t cursor) {
    OwnerPage page{.next = cursor};
    page.owners = scan_names("correspondents:", page.next);
    return page;
}

// Runs the operation on the contacts, in batches, and hands each call on with the size of its batch.
void RedisStore::run_on_contacts(std::string_view operation, const OwnerContacts& learnt,
                                 const std::function<void(Call&, std::size_t)>& read_reply) {
    constexpr std::size_t batch = 1000;
    for (std::span rest = learnt.contacts; !rest.empty(); rest = rest.subspan(std::min(batch, rest.size()))) {
        const std::span contacts = rest.first(std::min(batch, rest.size()));
        Call call(*this, operation);
        call.add_owner(learnt.owner);
        call.write(secret_in_redis(learnt.owner), learnt.limits, contacts.size());
        for (const Contact& contact : contacts) call.write(contact.address, contact.at);
        call.run();
        read_reply(call, contacts.size());
    }
}

// To learn something twice does no harm, so these calls need no record.
void RedisStore::learn(const OwnerContacts& learnt) {
    run_on_contacts("learn", learnt, [](Call&, std::size_t) {});
}

std::vector<bool> RedisStore::known_before(const OwnerContacts& mail) {
    std::vector<bool> known;
    run_on_contacts("known_before", mail, [&](Call& call, std::size_t contacts) {
        while (contacts-- > 0) known.push_back(call.read<bool>());
    });
    return known;
}

std::vector<OwnerRecord> RedisStore::read_owners(std::span<const std::string> owners, Generation& generation) {
    Call call(*this, "read_owners");
    for (const std::string& owner : owners) call.add_owner(owner);
    call.ask_generation();
    call.run();
    std::vector<OwnerRecord> records;
    for (const std::string& owner : owners)
        records.push_back(record_in(owner, call.read_bytes(call.read<std::size_t>())));
    generation = call.read_generation();
    return records;
}

void RedisStore::restore_owners(std::vector<OwnerRecord> records) {
    constexpr std::size_t pairs_in_batch = 5000;
    while (!records.empty()) {
        Call call(*this, "restore_owners");
        for (std::size_t pairs = 0; !records.empty() && pairs < pairs_in_batch; records.pop_back()) {
            pairs += records.back().pairs.size() + 20;  // a key takes about as long as that many pairs
            call.add_owner(records.back().owner);
            call.write(value_of_record(records.back()));
        }
        call.run();
    }
}

std::uint64_t RedisStore::forget(const CorrespondentFilter& gained) {
    Call call(*this, "forget");
    call.add_owner(gained.owner);
    call.write(gained.since, gained.among.has_value(), gained.among.value_or(std::vector<Digest>()));
    call.run();
    return call.read<std::uint64_t>();
}

CorrespondentCount RedisStore::count_correspondents(const CorrespondentFilter& gained, Duration memory) {
    Call call(*this, "count_correspondents");
    call.add_owner(gained.owner);
    call.write(secret_in_redis(gained.owner), CorrespondentLimits{memory}, gained.since);
    call.run();
    return {call.read<std::uint64_t>(), call.read<std::uint64_t>(),
            TimePoint(std::chrono::seconds(call.read<std::int64_t>()))};
}

}  // namespace mailweir
