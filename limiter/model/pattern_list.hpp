// A PatternList finds, among many patterns for one field, those that match a value. Only globs are tried one by one;
// all others are looked up, so a list may be long.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "limiter/model/pattern.hpp"

namespace mailweir {

class PatternList {
public:
    // It is given a pattern's position in the order of add(), and returns true to end the search.
    using Visitor = std::function<bool(std::size_t)>;

    void add(Pattern pattern);
    [[nodiscard]] const std::vector<Pattern>& patterns() const { return patterns_; }

    // These return whether the search was ended. The value must be normalised.
    bool find(std::string_view value, const Visitor& visit) const;
    bool find(const Network& client, const Visitor& visit) const;

    template <class Value>
    [[nodiscard]] bool contains(const Value& value) const {
        const auto any = [](std::size_t) { return true; };
        return find(value, any) || std::ranges::any_of(included, [&](const auto& named) {
                   return named.second && named.second->find(value, any);
               });
    }

    bool operator==(const PatternList& other) const {
        return patterns_ == other.patterns_ && included == other.included;
    }

    // The lists of sources that contains() also looks in, by name. One that has not been read is null.
    std::map<std::string, std::shared_ptr<const PatternList>> included;

private:
    template <class Value, class Range>
    bool find_among(const Range& candidates, const Value& value, const Visitor& visit) const;
    bool find_by_text(std::string_view text, std::string_view value, const Visitor& visit) const;
    bool find_globs(std::string_view value, const Visitor& visit) const;

    std::vector<Pattern> patterns_;
    std::unordered_multimap<std::uint64_t, std::size_t> by_hash_;  // of a value, a domain or a parent domain
    std::multimap<Network, std::size_t> by_network_;
    std::set<unsigned> network_bits_;
    std::vector<std::size_t> globs_;
    bool has_domains_ = false;
    bool has_subdomains_ = false;
};

}  // namespace mailweir
