// Each parser that we wrote, behind a function that takes any bytes. It throws only if it has found a fault.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace mailweir::fuzz {

// By the name of the folder under tests/fuzz/seeds.
const std::map<std::string, std::function<void(std::string_view)>>& parsers();

}  // namespace mailweir::fuzz
