#include "mta/base/access.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mailweir {

bool may_connect(const std::string& user, const Path& socket) {
    const passwd* account = ::getpwnam(user.c_str());  // NOLINT(concurrency-mt-unsafe): one thread
    if (account == nullptr) return false;
    const pid_t child = ::fork();
    if (child == 0) {
        const bool may = ::initgroups(user.c_str(), account->pw_gid) == 0 && ::setgid(account->pw_gid) == 0 &&
                         ::setuid(account->pw_uid) == 0 && ::access(socket.c_str(), W_OK) == 0;
        ::_exit(may ? 0 : 1);
    }
    int status = 0;
    if (child < 0 || ::waitpid(child, &status, 0) < 0) throw_errno("become", user);
    return status == 0;
}

}  // namespace mailweir
