#include "web/count_store.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/base/random.hpp"
#include "common/base/text.hpp"

namespace mailweir {
namespace {

constexpr Bytes max_size_of_counts = Bytes{64} << 20U;

// A least charge keeps the counts so few that they can be searched one by one.
Bytes charge_for(const MailCount& count) {
    return std::max(count.size(), Bytes{64} << 10U);
}

// A token is the name under which a count is kept, a hyphen, and the length that the count had then.
struct CountToken {
    explicit CountToken(const std::string& text) : name(text.substr(0, text.find('-'))) {
        if (name.size() < text.size()) length = parse_number(text.substr(name.size() + 1)).value_or(0);
    }

    std::string name;
    std::size_t length = 0;
};

}  // namespace

MailCount CountStore::find(const std::string& token) {
    const CountToken wanted(token);
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(kept_, wanted.name, &Kept::name);
    if (found == kept_.end() || wanted.length == 0 || wanted.length > found->count.length())
        throw CountOutdated(
            "what was counted is not known, perhaps because mailweir-web has been restarted: "
            "this request has changed nothing, so count again");
    kept_.splice(kept_.end(), kept_, found);
    return found->count.first(wanted.length);
}

std::string CountStore::keep(MailCount count, const std::string& earlier, const std::string& owner) {
    constexpr std::size_t name_length = 16;
    if (count.size() > max_size_of_counts) throw BadValue("that is too much mail for one count: choose less of it");
    const CountToken before(earlier);
    const std::scoped_lock lock(mutex_);
    const auto continued = std::ranges::find_if(
        kept_, [&](const Kept& one) { return one.name == before.name && one.count.length() == before.length; });
    const std::string name = continued == kept_.end() ? random_token(name_length) : before.name;
    if (continued != kept_.end()) kept_.erase(continued);
    std::string token = fmt::format("{}-{}", name, count.length());
    kept_.push_back({name, owner, std::move(count)});
    make_room();
    return token;
}

// The newest count always stays, since its token is about to be given out.
void CountStore::make_room() {
    Bytes total = charge_for(kept_.back().count);
    std::map<std::string, Bytes> by_owner;
    for (auto one = kept_.begin(); one != std::prev(kept_.end()); ++one) {
        total += charge_for(one->count);
        by_owner[one->owner] += charge_for(one->count);
    }
    while (total > max_size_of_counts) {
        auto& [owner, size] = *std::ranges::max_element(by_owner, {}, [](const auto& one) { return one.second; });
        const auto oldest = std::ranges::find(kept_, owner, &Kept::owner);
        size -= charge_for(oldest->count);
        total -= charge_for(oldest->count);
        kept_.erase(oldest);
    }
}

}  // namespace mailweir
