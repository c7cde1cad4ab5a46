#pragma once

#include "health/diagnosis.hpp"

namespace mailweir {

void print_status(const Survey& survey, const Diagnosis& diagnosis);

}  // namespace mailweir
