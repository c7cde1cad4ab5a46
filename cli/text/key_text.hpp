// Usage, explanations and directives as the command line prints them. Keys are made printable.
#pragma once

#include <vector>

#include "limiter/service/key_requests.hpp"

namespace mailweir {

void print_usage(const std::vector<Usage>& usage, bool json);
// On a terminal, with bars.
void print_top(const std::vector<Usage>& fullest, bool json);
void print_explanation(const Explanation& explanation, bool json);
void print_ordered(const Ordered& ordered, bool json);
void print_directives(Directive::Kind kind, const std::vector<Directive>& directives, bool json);

}  // namespace mailweir
