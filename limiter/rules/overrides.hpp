// Overrides are the different limits that the config gives to particular keys of a rule. The most specific one wins:
// that for the whole key, then for one of its values, then for the domain or network that contains a value.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "limiter/model/amounts.hpp"
#include "limiter/model/key.hpp"
#include "limiter/model/lists.hpp"

namespace mailweir {

using ValueOfField = std::function<std::string(const KeyField&)>;

class Overrides {
public:
    // Throws BadValue if no key of this `per` could match the name, or if another name means the same.
    void add(std::string_view name, const Amounts& limits, const Per& per, const AddressOptions& options);

    // Returns null if this key has no override. `value_of` gives the values that the key is made of.
    [[nodiscard]] const Amounts* find(const std::string& key, const Per& per, const ValueOfField& value_of) const;
    [[nodiscard]] bool any_limits(Metric metric) const { return lowest_[metric] != unlimited; }
    [[nodiscard]] const std::vector<std::pair<std::string, Amounts>>& as_written() const { return written_; }
    bool operator==(const Overrides&) const = default;

private:
    [[nodiscard]] const Amounts* at(const std::string& name) const;
    std::vector<std::string> names_of_one_value(const TypedKeyPart& part, const Per& per,
                                                const AddressOptions& options);

    std::unordered_map<std::string, Amounts> limits_;
    Amounts lowest_ = no_limits;
    NetworkList networks_;
    std::vector<std::pair<std::string, Amounts>> written_;
};

}  // namespace mailweir
