#pragma once

#include "monitor/diagnosis.hpp"

namespace mailweir {

void print_status(const StatusReport& survey, const Diagnosis& diagnosis);

}  // namespace mailweir
