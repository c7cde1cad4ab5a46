#include "admin/queue/mail_count.hpp"

#include <algorithm>
#include <utility>

#include "common/storage/record.hpp"

namespace mailweir {
namespace {

constexpr std::string_view past_all_ids = "~";

// Most often all of a message's recipients are counted, and then two numbers stand for them.
std::vector<std::uint32_t> runs_of(const RecipientSet& recipients) {
    std::vector<std::uint32_t> runs;
    for (const std::uint32_t at : recipients)
        if (!runs.empty() && runs.back() == at)
            ++runs.back();
        else
            runs.insert(runs.end(), {at, at + 1});
    return runs;
}

RecipientSet recipients_in(const std::vector<std::uint32_t>& runs) {
    RecipientSet recipients;
    for (std::size_t run = 0; run + 1 < runs.size(); run += 2)
        for (std::uint32_t at = runs[run]; at < runs[run + 1]; ++at) recipients.push_back(at);
    return recipients;
}

using RunsById = std::map<std::string, std::vector<std::uint32_t>>;

}  // namespace

void MailCount::add(const QueuePage& page) {
    RunsById runs;
    // Two nodes may each have deleted a part of one shared message.
    for (const Listing& mail : page.mail) runs[mail.id] = runs_of(joined(recipients_in(runs[mail.id]), mail.positions));
    if (!runs.empty()) append(runs.rbegin()->first, pack(runs));
}

void MailCount::end_slice(const std::string& next) {
    append(next.empty() ? std::string(past_all_ids) : next, pack(RunsById()));
}

void MailCount::append(std::string last, std::string mail) {
    constexpr Bytes overhead = 2 * sizeof(Block);  // with its pointers and its allocations
    mail.shrink_to_fit();
    const Bytes total = size() + overhead + mail.size();
    blocks_.push_back(std::make_shared<const Block>(Block{std::move(last), std::move(mail), total}));
}

MailCount::Recipients MailCount::recipients_of(const std::vector<Listing>& mail) const {
    Recipients found;
    auto unpacked = blocks_.end();
    RunsById runs;
    for (const Listing& one : mail) {
        const auto block = std::ranges::partition_point(blocks_, [&](const auto& at) { return at->last < one.id; });
        if (block == blocks_.end()) continue;
        if (std::exchange(unpacked, block) != block) runs = unpack<RunsById>((*block)->mail);
        if (const auto own = runs.find(one.id); own != runs.end()) found[one.id] = recipients_in(own->second);
    }
    return found;
}

bool MailCount::stops_by(const std::string& id) const {
    return blocks_.empty() || blocks_.back()->last <= id;
}

bool MailCount::reaches(const std::string& id) const {
    return !blocks_.empty() && id <= blocks_.back()->last;
}

MailCount MailCount::first(std::size_t length) const {
    MailCount earlier = *this;
    earlier.blocks_.resize(std::min(length, blocks_.size()));
    return earlier;
}

}  // namespace mailweir
