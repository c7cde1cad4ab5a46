#include "nodes/mailbox.hpp"

#include "common/base/text.hpp"
#include "common/storage/record.hpp"
#include "nodes/mailbox_script.hpp"

namespace mailweir {

RedisReply Mailbox::run_script(const std::string& node, const RedisCommand& arguments) {
    static const RedisScript script{std::string(mailbox_script), RedisScript::Keys::declared};
    return redis_.run(script, {prefix_ + "heartbeats", prefix_ + "inbox=" + node}, arguments);
}

void Mailbox::post(const std::string& node, const NodeLetter& letter, Duration lifetime) {
    run_script(node, {"post", letter.token, pack(letter), std::to_string(lifetime.count())});
}

Mailbox::Collected Mailbox::collect(const std::string& node, std::string_view run,
                                    const std::vector<std::string>& forgotten) {
    RedisCommand arguments{"collect", node, run};
    arguments.insert(arguments.end(), forgotten.begin(), forgotten.end());
    const RedisReply reply = run_script(node, arguments);
    const auto time_in = [](std::string_view text) {
        return Duration(parse_number(text.substr(0, text.find(' '))).value_or(0));
    };
    Collected collected;
    const std::vector<RedisReply>& beats = reply.items.at(1).items;
    for (std::size_t i = 0; i + 1 < beats.size(); i += 2) {
        const std::string& beat = beats[i + 1].text;
        collected.heartbeats[beats[i].text] = {time_in(reply.items[0].text) - time_in(beat),
                                               beat.substr(beat.find(' ') + 1)};
    }
    for (const RedisReply& letter : reply.items.at(2).items)
        collected.letters.push_back(unpack<NodeLetter>(letter.text));
    return collected;
}

}  // namespace mailweir
