#include "admin/actor.hpp"

#include <pwd.h>
#include <unistd.h>

#include <cstdlib>

namespace mailweir {

Actor actor_of_this_process() {
    // NOLINTBEGIN(concurrency-mt-unsafe): a command has one thread
    const char* sudoer = ::getuid() == 0 ? std::getenv("SUDO_USER") : nullptr;
    const passwd* account = ::getpwuid(::getuid());
    // NOLINTEND(concurrency-mt-unsafe)
    if (sudoer != nullptr) return {sudoer, "cli"};
    return {account != nullptr ? account->pw_name : std::to_string(::getuid()), "cli"};
}

}  // namespace mailweir
