// An Actor is whoever gives an Admin a command. The audit names it, and its scope bounds what the command sees.
#pragma once

#include "limiter/model/scope.hpp"

namespace mailweir {

struct Actor {
    // The user who runs this process, or who has run sudo.
    static Actor of_this_process();

    std::string name;
    std::string via;      // "cli", "web" or "token"
    std::string address;  // of a client of the web process
    Scope scope;
};
BOOST_DESCRIBE_STRUCT(Actor, (), (name, via, address, scope))

}  // namespace mailweir
