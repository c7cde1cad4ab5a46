// Prints the results of the commands on keys as text on standard output. A key may hold whatever a sender wrote, so
// control characters in it are escaped.
#pragma once

#include <vector>

#include "admin/key_types.hpp"
#include "cli/output.hpp"
#include "cli/terminal.hpp"

namespace mailweir {

void print_usage(const std::vector<Usage>& usage);
// On a terminal, each line begins with a bar that shows how full the key is.
void print_top(const std::vector<Usage>& fullest);
void print_providers(const std::vector<ProviderReport>& reports);
void print_explanation(const Explanation& explanation);
void print_key_changes(const std::vector<KeyChange>& changes);
void print_forgotten(const Forgotten& forgotten);
void print_learnt(const LearnResult& result);
void print_frozen_keys(const std::vector<Directive>& freezes);
void print_overrides(const std::vector<Directive>& overrides);

template <class Value, class PrintText>
void print_key_result(const KeyResult<Value>& result, bool json, PrintText print_text) {
    print_result(result.value, json, print_text);
    for (const std::string& warning : result.warnings) print_warning(warning);
}

}  // namespace mailweir
