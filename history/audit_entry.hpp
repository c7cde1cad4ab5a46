// An AuditEntry is one command that has changed something, or has read a body. It is stored, so its members and those
// of its Actor must keep their names. Its terms in the EventFile are the actor's Scope in MessagePack.
#pragma once

#include "limiter/model/scope.hpp"

namespace mailweir {

// Whoever gives a command. The audit names it, and its scope bounds what the command sees.
struct Actor {
    std::string name;
    std::string via;      // "cli", "web" or "token"
    std::string address;  // of a client of the web process
    Scope scope;
};
BOOST_DESCRIBE_STRUCT(Actor, (), (name, via, address, scope))

struct AuditEntry {
    TimePoint time;
    Actor actor;
    std::string action;  // as the command is spelled, such as "queue delete"
    std::string target;
    std::string result;          // "begun" if the command has not ended, or was cut short
    std::string id;              // The history's events of the command have it. An entry of version 0.2 has none.
    std::uint64_t messages = 0;  // that it has touched
};
BOOST_DESCRIBE_STRUCT(AuditEntry, (), (time, actor, action, target, result, id, messages))

}  // namespace mailweir
