#include "web/sessions.hpp"

#include "common/base/random.hpp"
#include "common/base/text.hpp"

namespace mailweir {
namespace {

bool has_ended(const Session& session, TimePoint now) {
    return now - session.used > std::chrono::hours(1) || now - session.began > std::chrono::hours(12);
}

}  // namespace

std::string Sessions::begin(const Credential& account, TimePoint now, bool is_by_proxy) {
    constexpr std::ptrdiff_t max_for_an_account = 20;
    const auto is_own = [&](const auto& named) { return named.second.account.name == account.name; };
    const std::scoped_lock lock(mutex_);
    std::erase_if(by_hash_, [&](const auto& named) { return has_ended(named.second, now); });
    if (std::ranges::count_if(by_hash_, is_own) >= max_for_an_account)
        by_hash_.erase(std::ranges::min_element(
            by_hash_, {}, [&](const auto& named) { return is_own(named) ? named.second.used : TimePoint::max(); }));
    std::string secret = random_token(40);
    by_hash_[hash_of_token(secret)] = {account, random_token(26), now, now, is_by_proxy};
    return secret;
}

std::optional<Session> Sessions::find(const std::string& secret, TimePoint now) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_hash_.find(hash_of_token(secret));
    if (found == by_hash_.end() || has_ended(found->second, now)) return std::nullopt;
    found->second.used = now;
    return found->second;
}

void Sessions::change(const std::string& secret, const std::function<void(Session&)>& how) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = by_hash_.find(hash_of_token(secret)); found != by_hash_.end()) how(found->second);
}

void Sessions::end(const std::string& secret) {
    const std::scoped_lock lock(mutex_);
    by_hash_.erase(hash_of_token(secret));
}

bool SignInLimit::has_room(const Tallies& tallies) {
    return std::ranges::all_of(tallies,
                               [this](const auto& tally) { return tries_[tally.first].size() < tally.second; });
}

// A hash takes 64 MB, so two are made at once. Only a few tries wait for that, which leaves workers for those who are
// in. Those of strangers cannot take all the places.
std::optional<bool> SignInLimit::try_password(const Guesser& guesser, TimePoint now,
                                              const std::function<bool()>& is_right) {
    const std::string name = lower_case(guesser.name);
    std::unique_lock lock(mutex_);
    for (auto& [tally, times] : tries_)
        while (!times.empty() && times.front() < now - std::chrono::minutes(10)) times.pop_front();
    std::erase_if(tries_, [](const auto& named) { return named.second.empty(); });

    Tallies tallies{{"in " + guesser.browser, 10}, {"known as " + name, 100}};
    const bool is_known = !guesser.browser.empty() && has_room(tallies);
    if (!is_known) tallies = {{"as " + name, 30}};
    if (!is_known && !guesser.address.empty())
        tallies.emplace_back("from " + normal_value({KeyField::Kind::client}, guesser.address, {}), 10);
    if (under_way_ >= (is_known ? 10 : 6) || !has_room(tallies)) return std::nullopt;
    for (const auto& [tally, limit] : tallies) tries_[tally].push_back(now);
    ++under_way_;
    hashed_.wait(lock, [this] { return hashing_ < 2; });
    ++hashing_;
    lock.unlock();

    bool was_wrong = false;
    const auto finish = [&](SignInLimit* limit) {
        const std::scoped_lock again(limit->mutex_);
        --limit->under_way_;
        --limit->hashing_;
        limit->hashed_.notify_one();
        for (const auto& [tally, most] : tallies)
            if (auto& times = limit->tries_[tally]; !was_wrong && !times.empty()) times.pop_back();
    };
    const std::unique_ptr<SignInLimit, decltype(finish)> at_end(this, finish);
    was_wrong = !is_right();
    return !was_wrong;
}

}  // namespace mailweir
