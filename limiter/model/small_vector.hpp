// SmallVector holds up to eight items without allocating, which is enough for the usual message. Allocations are most
// of what a decision costs.
#pragma once

#include <boost/container/small_vector.hpp>

namespace mailweir {

template <class Item>
using SmallVector = boost::container::small_vector<Item, 8>;

}  // namespace mailweir
