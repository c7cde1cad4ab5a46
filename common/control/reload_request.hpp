// This control request makes the milter or the sidecar read its config file again. If the file is wrong, nothing
// changes and the call fails.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

namespace mailweir {

struct Reload {
    static constexpr std::string_view name = "reload";
    using Reply = std::vector<std::string>;  // warnings
};
BOOST_DESCRIBE_STRUCT(Reload, (), ())

using ReloadHandler = std::function<Reload::Reply()>;

}  // namespace mailweir
