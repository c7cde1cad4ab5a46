#include "common/redis/newest_wins.hpp"

#include <fmt/format.h>

#include "common/base/random.hpp"
#include "common/base/text.hpp"
#include "common/redis/newest_wins_script.hpp"

namespace mailweir {

bool NewestWinsHash::lacks(const std::string& name, TimePoint changed) const {
    const auto found = seen_.find(name);
    return found == seen_.end() || found->second < changed;
}

std::optional<std::vector<NewestWinsHash::Item>> NewestWinsHash::send(const std::vector<Item>& puts,
                                                                      const std::vector<Item>& drops) {
    static const RedisScript script{std::string(newest_wins_lua), RedisScript::Keys::declared};
    std::vector<std::string> words{edition_, random_token(16)};
    for (const auto& [verb, items] : {std::pair{"put", &puts}, {"drop", &drops}})
        for (const auto& [name, changed, record] : *items)
            words.insert(words.end(), {verb, name, fmt::format("{} {}", changed.time_since_epoch().count(), record)});
    const RedisReply reply = redis_.run(script, {key_}, {words.begin(), words.end()});
    if (reply.text == "unchanged") return std::nullopt;

    std::vector<Item> items;
    edition_.clear();
    seen_.clear();
    for (std::size_t i = 0; i + 1 < reply.items.size(); i += 2) {
        const std::string& name = reply.items[i].text;
        const std::string& value = reply.items[i + 1].text;
        if (name == "edition") {
            edition_ = value;
            continue;
        }
        const std::size_t space = value.find(' ');
        const TimePoint changed{Duration(parse_number(value.substr(0, space)).value_or(0))};
        seen_[name] = changed;
        items.push_back({name, changed, value.substr(space + 1)});
    }
    return items;
}

std::optional<std::vector<NewestWinsHash::Item>> NewestWinsHash::exchange(std::vector<Item> ours) {
    auto theirs = send({});
    std::erase_if(ours, [this](const Item& item) { return !lacks(item.name, item.changed); });
    if (ours.empty()) return theirs;
    auto merged = send(ours);
    return merged ? merged : theirs;
}

}  // namespace mailweir
