#include "maillog/reply_table.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "common/net/network.hpp"
#include "maillog/built_in_replies.hpp"

namespace mailweir::maillog {
namespace {

ReplyKind kind_named(std::string_view name) {
    const auto* found = std::ranges::find(reply_kinds, name, &ReplyKindInfo::name);
    if (found == reply_kinds.end()) throw std::logic_error("there is no kind of reply " + in_quotes(name));
    return static_cast<ReplyKind>(found - reply_kinds.begin());
}

std::vector<ReplyGlob> read_built_in_replies() {
    std::vector<ReplyGlob> globs;
    std::string heading;
    for (const std::string_view line : split(built_in_replies, '\n')) {
        if (line.empty() || line.starts_with('#')) continue;
        const std::string_view first = line.substr(0, line.find(' '));
        const std::string_view rest = trim(line.substr(first.size()));
        if (first == "==")
            heading = rest;
        else
            globs.push_back({std::string(rest), kind_named(first), heading});
    }
    return globs;
}

std::string_view without_punctuation(std::string_view word) {
    constexpr std::string_view punctuation = "[](){}<>'\",.:;!?";
    word.remove_prefix(std::min(word.find_first_not_of(punctuation), word.size()));
    return word.substr(0, word.find_last_not_of(punctuation) + 1);
}

bool is_status_code(std::string_view word) {
    return word.size() >= 5 && word[1] == '.' && std::ranges::count(word, '.') == 2 &&
           word.find_first_not_of("0123456789.") == std::string_view::npos;
}

// Each line of a reply begins with its code and often its status, and the MTA logs them all as one text. A receiver
// also repeats addresses, and with those a sender could choose what the reply means. Returns the words without either.
std::vector<std::string> words_of_reply(std::string_view reply, const std::string& recipients_domain) {
    constexpr std::size_t max_length = 1000;
    std::string text = lower_case(reply.substr(0, max_length));
    std::ranges::replace_if(text, is_control, ' ');
    const std::string code = parse_number(text.substr(0, 3)) ? text.substr(0, 3) : "";
    std::vector<std::string> words;
    bool is_in_brackets = false;
    bool begins_line = false;
    for (std::string_view word : split(text, ' ')) {
        if (!code.empty() && word.starts_with(code) && (word.size() == 3 || word[3] == '-')) {
            begins_line = !words.empty();
            if (words.empty()) words.push_back(code);
            word.remove_prefix(std::min<std::size_t>(word.size(), 4));
        }
        if (word.empty() || (std::exchange(begins_line, false) && is_status_code(word))) continue;
        const bool has_at = word.find('@') != std::string_view::npos;
        is_in_brackets = is_in_brackets || word.starts_with("<\"");
        if (!is_in_brackets && !has_at && (recipients_domain.empty() || without_punctuation(word) != recipients_domain))
            words.emplace_back(word);
        is_in_brackets = is_in_brackets && !has_at;
    }
    return words;
}

std::string in_one_line(const std::vector<std::string>& words) {
    std::string text;
    for (const std::string& word : words) text.append(text.empty() ? "" : " ").append(word);
    return text;
}

void name_ip_addresses(std::vector<std::string>& words) {
    for (std::string& word : words)
        if (const std::string_view bare = without_punctuation(std::string_view(word).substr(word.rfind('[') + 1));
            bare.size() > 6 && is_digit(bare.front()) && Network::parse(bare))
            word = "ip";
}

bool find_glob(const std::vector<ReplyGlob>& globs, ReplyMeaning& meaning) {
    const auto found = std::ranges::find_if(
        globs, [&](const ReplyGlob& one) { return ::fnmatch(one.glob.c_str(), meaning.text.c_str(), 0) == 0; });
    if (found == globs.end()) return false;
    meaning.kind = found->kind;
    meaning.glob = found->glob;
    meaning.heading = found->heading;
    return true;
}

// Without a reply there are only the MTA's own words. They have names that a sender chose, so only their start counts.
ReplyKind kind_without_reply(const DeliveryAttempt& attempt) {
    const auto starts_with_any = [&](std::initializer_list<std::string_view> leads) {
        return std::ranges::any_of(leads, [&](std::string_view lead) { return attempt.text.starts_with(lead); });
    };
    if (starts_with_any(
            {"connect to ", "Connection refused", "Connection timed out", "No route to host", "Name server: "}))
        return ReplyKind::unreachable;
    if (starts_with_any({"Host or domain name not found"}))
        return attempt.status == DeliveryAttempt::Status::bounced ? ReplyKind::dead : ReplyKind::unreachable;
    if (starts_with_any({"unknown user", "User unknown", "Host unknown", "Domain ", "bad address syntax"}))
        return ReplyKind::dead;
    return starts_with_any({"message size ", "mail for "}) ? ReplyKind::ordinary : ReplyKind::unknown;
}

bool names_domain_of(const std::string& sender, const std::vector<std::string>& words) {
    const std::string domain = '.' + normal_domain(domain_of(sender));
    return std::ranges::any_of(words, [&](const std::string& word) {
        const std::string_view name = without_punctuation(word);
        return name.find('.') != std::string_view::npos && domain.ends_with('.' + std::string(name));
    });
}

OutcomeKind blame_for(ReplyKind kind, const DeliveryAttempt& attempt) {
    if (attempt.at_greeting) return OutcomeKind::none;
    if (attempt.status == DeliveryAttempt::Status::deferred)
        return kind == ReplyKind::dead || kind == ReplyKind::unreachable ? OutcomeKind::deferred : OutcomeKind::none;
    if (attempt.status != DeliveryAttempt::Status::bounced) return OutcomeKind::none;
    if (kind == ReplyKind::dead) return OutcomeKind::dead;
    return kind == ReplyKind::ordinary ? OutcomeKind::failed : OutcomeKind::none;
}

}  // namespace

std::string ReplyMeaning::fingerprint() const {
    constexpr std::size_t longest = 100;
    if (kind == ReplyKind::unreachable) return std::string(reply_kinds.at(static_cast<std::size_t>(kind)).name);
    std::string letters = text.substr(0, kind == ReplyKind::ordinary ? 3 : 0);
    if (letters.empty()) return "";
    // A word with a digit is mostly an ID of that one session.
    for (const std::string_view word : split(text, ' '))
        if (std::ranges::none_of(word, is_digit)) letters.append(" ").append(word);
    return letters.substr(0, longest);
}

void ReplyTable::add(std::string glob, std::string_view kind) {
    if (glob.size() > 3 && glob[3] == '-' && parse_number(glob.substr(0, 3))) glob[3] = ' ';  // lines are joined first
    own.push_back({std::move(glob), kind_named(kind), "[feedback.replies]"});
}

ReplyMeaning ReplyTable::meaning_of(const DeliveryAttempt& attempt) const {
    if (attempt.status == DeliveryAttempt::Status::sent) return {.blame = OutcomeKind::delivered};
    static const std::vector<ReplyGlob> built_in = read_built_in_replies();
    ReplyMeaning meaning;
    if (attempt.reply.empty()) {
        meaning.kind = kind_without_reply(attempt);
    } else {
        std::vector<std::string> words = words_of_reply(attempt.reply, normal_domain(domain_of(attempt.expanded)));
        meaning.text = in_one_line(words);
        if (!find_glob(own, meaning)) {
            name_ip_addresses(words);
            meaning.text = in_one_line(words);
            find_glob(built_in, meaning);
        }
        if (meaning.kind == ReplyKind::throttling && names_domain_of(attempt.sender, words))
            meaning.kind = ReplyKind::sender_throttling;
    }
    // A provider whose hosts all put this server off at the greeting cannot mean a recipient or a message.
    const bool is_put_off =
        attempt.at_greeting && attempt.status == DeliveryAttempt::Status::deferred && attempt.reply.starts_with('4');
    if (is_put_off && (meaning.kind == ReplyKind::unknown || meaning.kind == ReplyKind::block))
        meaning.kind = ReplyKind::throttling;
    meaning.blame = blame_for(meaning.kind, attempt);
    return meaning;
}

}  // namespace mailweir::maillog
