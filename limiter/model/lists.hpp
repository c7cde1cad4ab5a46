// These are the lists of addresses and networks in a rule's `when` and `exempt`. Only globs are tried one by one; all
// other items are looked up, so a list may be long.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "common/net/network.hpp"
#include "limiter/model/key.hpp"

namespace mailweir {

class AddressList {
public:
    // Adds an address, "@domain" or a glob, to be compared with this field. Throws BadValue.
    void add(std::string_view item, const KeyField& field, const AddressOptions& options);
    // The address must be normalised.
    [[nodiscard]] bool contains(const std::string& address) const;
    bool operator==(const AddressList&) const = default;

private:
    std::unordered_set<std::string> addresses_;
    std::unordered_set<std::string> domains_;
    std::vector<std::string> globs_;
};

class NetworkList {
public:
    // Throws BadValue.
    void add(std::string_view item);
    // The narrowest network in the list that contains this one.
    [[nodiscard]] std::optional<Network> narrowest_around(const Network& network) const;
    bool operator==(const NetworkList&) const = default;

private:
    std::set<Network> networks_;
    std::set<unsigned, std::greater<>> lengths_;
};

}  // namespace mailweir
