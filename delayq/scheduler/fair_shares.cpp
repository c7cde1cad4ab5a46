#include "delayq/scheduler/fair_shares.hpp"

#include <algorithm>

namespace mailweir {
namespace {

std::size_t index_of(Level level) {
    return static_cast<std::size_t>(level);
}

}  // namespace

unsigned LevelOrder::place_of(Level level) const {
    return static_cast<unsigned>(index_of(level) +
                                 (passed_over_.at(index_of(level)) < patience ? all_levels.size() : 0));
}

std::array<Level, all_levels.size()> LevelOrder::levels() const {
    std::array levels = all_levels;
    std::ranges::sort(levels, {}, [this](Level level) { return place_of(level); });
    return levels;
}

void LevelOrder::note_turn(Level level, const std::function<bool(Level)>& is_waiting) {
    for (const Level other : all_levels) {
        std::uint8_t& count = passed_over_.at(index_of(other));
        if (other == level || !is_waiting(other))
            count = 0;
        else if (other > level && count < patience)
            ++count;
    }
}

std::map<Level, std::uint32_t> LevelOrder::passed_over() const {
    std::map<Level, std::uint32_t> counts;
    for (const Level level : all_levels) counts[level] = passed_over_.at(index_of(level));
    return counts;
}

void LevelOrder::set_passed_over(const std::map<Level, std::uint32_t>& counts) {
    for (const auto& [level, count] : counts) passed_over_.at(index_of(level)) = static_cast<std::uint8_t>(count);
}

Account& FairShares::add_lane(const std::string& owner, Level level, TimePoint arrived) {
    Account& account = account_of(owner, level);
    ++lanes_.at(index_of(level));
    if (account.lanes++ > 0) return account;
    account.used = std::max(account.used, start_at(level));
    account.since = arrived;
    account.has_had_turn = false;
    return account;
}

void FairShares::remove_lane(Account& account) {
    --account.lanes;
    --lanes_.at(index_of(account.level));
}

const Account* FairShares::find(const std::string& owner, Level level) const {
    const auto found = accounts_.find({level, owner});
    return found == accounts_.end() ? nullptr : &found->second;
}

Account& FairShares::account_of(const std::string& owner, Level level) {
    if (accounts_.size() > 2U * accounts_kept_ + 16) forget_settled_accounts();
    return accounts_.try_emplace({level, owner}, Account{level}).first->second;
}

// An account without lanes is kept while it is ahead of the others, or an owner could send large messages one by one
// and have each count as small.
void FairShares::forget_settled_accounts() {
    std::erase_if(accounts_, [this](const auto& named) {
        return named.second.lanes == 0 && named.second.used <= start_at(named.second.level);
    });
    accounts_kept_ = static_cast<std::uint32_t>(accounts_.size());
}

void FairShares::charge(Account& account, std::uint64_t weight, std::uint64_t least_used, TimePoint at) {
    std::uint64_t& reached = reached_.at(index_of(account.level));
    reached = std::max(reached, std::min(account.used, least_used));
    if (weight > 0 && (step_ == 0 || weight < step_)) step_ = weight;
    // An owner that has stepped aside for a while has its place back, but not the turns that it has missed.
    account.used = std::max(account.used, reached) + weight;
    account.since = at;
    account.has_had_turn = true;
    order_.note_turn(account.level, [this](Level level) { return lanes_.at(index_of(level)) > 0; });
}

FairShares::Copy FairShares::copy() const {
    Copy copy{.passed_over = order_.passed_over(), .step = step_};
    for (const auto& [name, account] : accounts_)
        if (account.lanes > 0 || account.used > start_at(account.level)) copy.accounts[name.second].push_back(account);
    for (const Level level : all_levels) copy.reached[level] = reached_.at(index_of(level));
    return copy;
}

void FairShares::restore(const Copy& copy) {
    for (const auto& [level, used] : copy.reached) reached_.at(index_of(level)) = used;
    order_.set_passed_over(copy.passed_over);
    step_ = copy.step;
}

}  // namespace mailweir
