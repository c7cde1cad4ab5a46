#pragma once

#include <boost/container/small_vector.hpp>

namespace mailweir {

// A vector that needs no allocation for the usual message. Allocations are most of what a decision costs.
template <class Item>
using SmallVector = boost::container::small_vector<Item, 8>;

}  // namespace mailweir
