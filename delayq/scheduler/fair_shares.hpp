// FairShares keeps the accounts by which the owners who wait for one counter take turns. Each owner's account grows by
// the weight of its mail that leaves, which is its part of the limit, and the smallest account is next. So owners get
// equal parts of whatever the limit counts. A new owner starts one small message behind the last that was served: it
// waits for one round at most, and a stream of new owners cannot keep the others waiting.
//
// Each level has accounts of its own, and a LevelOrder says which level is next.
#pragma once

#include <array>
#include <map>

#include <boost/describe/class.hpp>

#include "limiter/rules/priority.hpp"

namespace mailweir {

// Higher levels go first, but a level that has been passed over nine times in a row has the next turn.
class LevelOrder {
public:
    // The level with the lowest place goes first.
    [[nodiscard]] unsigned place_of(Level level) const;
    [[nodiscard]] std::array<Level, all_levels.size()> levels() const;
    void note_turn(Level level, const std::function<bool(Level)>& is_waiting);

    [[nodiscard]] std::map<Level, std::uint32_t> passed_over() const;
    void set_passed_over(const std::map<Level, std::uint32_t>& counts);

private:
    static constexpr std::uint8_t patience = 9;
    std::array<std::uint8_t, all_levels.size()> passed_over_{};
};

// One owner's standing among the mail of one level.
struct Account {
    Level level = Level::normal;
    std::uint32_t lanes = 0;
    std::uint64_t used = 0;
    // When it last had a turn or, if it has had none, when its oldest mail came. The earlier settles a tie.
    TimePoint since;
    bool has_had_turn = false;
};
BOOST_DESCRIBE_STRUCT(Account, (), (level, used, since, has_had_turn))

class FairShares {
public:
    // All that another scheduler needs to go on from here.
    struct Copy {
        std::map<std::string, std::vector<Account>> accounts;  // by owner
        std::map<Level, std::uint64_t> reached;
        std::map<Level, std::uint32_t> passed_over;
        std::uint64_t step = 0;
    };

    // Adds a lane to its owner's account, which stays where it is for as long as it has any.
    Account& add_lane(const std::string& owner, Level level, TimePoint arrived);
    void remove_lane(Account& account);
    [[nodiscard]] bool has_lanes() const { return lanes_ != decltype(lanes_)(); }
    [[nodiscard]] bool has_given_turns() const { return step_ > 0; }

    // Returns null if the owner has none.
    [[nodiscard]] const Account* find(const std::string& owner, Level level) const;
    // An owner whose mail does not wait for the counter may get one too, since it can take the counter's room.
    Account& account_of(const std::string& owner, Level level);
    // Charges a turn. `least_used` is that of the first account of its level that could have had it.
    void charge(Account& account, std::uint64_t weight, std::uint64_t least_used, TimePoint at);

    [[nodiscard]] const LevelOrder& order() const { return order_; }

    [[nodiscard]] Copy copy() const;
    // Takes all but the accounts, which the caller must file anew as it changes them.
    void restore(const Copy& copy);

private:
    [[nodiscard]] std::uint64_t start_at(Level level) const {
        return reached_.at(static_cast<std::size_t>(level)) + step_;
    }
    void forget_settled_accounts();

    std::map<std::pair<Level, std::string>, Account> accounts_;
    std::array<std::uint64_t, all_levels.size()> reached_{};  // what the last account to be served had used
    std::array<std::uint32_t, all_levels.size()> lanes_{};
    std::uint32_t accounts_kept_ = 0;  // when settled ones were last forgotten
    std::uint64_t step_ = 0;           // the least weight so far
    LevelOrder order_;
};
BOOST_DESCRIBE_STRUCT(FairShares::Copy, (), (accounts, reached, passed_over, step))

}  // namespace mailweir
