// Puts a rule into plain English, so that an operator can see whether the config says what was meant.
#pragma once

#include <string>
#include <vector>

#include "limiter/rules/rule.hpp"

namespace mailweir {

struct RuleDescription {
    std::string name;
    Action action{};
    bool dry_run = false;
    std::vector<std::string> sentences;  // Which mail it applies to, what it allows, and what happens past that.
};

RuleDescription describe_rule(const Rule& rule);
std::string identity_in_words(const Identity& identity);
std::string priority_in_words(const Priority& priority);

}  // namespace mailweir
