// StateDir names the files and sockets under the config's state_dir, and has the lock that allows only one milter and
// one sidecar to use them.
#pragma once

#include <optional>
#include <string_view>

#include "common/base/file.hpp"

namespace mailweir {

class StateDir {
public:
    explicit StateDir(Path root) : root_(std::move(root)) {}

    [[nodiscard]] const Path& root() const { return root_; }
    [[nodiscard]] Path counters() const { return root_ / "counters"; }
    [[nodiscard]] Path correspondents() const { return root_ / "correspondents"; }
    [[nodiscard]] Path redis_correspondents() const { return root_ / "redis-correspondents"; }
    [[nodiscard]] Path redis_generation() const { return root_ / "redis-generation"; }
    [[nodiscard]] Path directives() const { return root_ / "directives"; }
    [[nodiscard]] Path feedback() const { return root_ / "feedback.sqlite"; }
    [[nodiscard]] Path coverage() const { return root_ / "coverage"; }
    [[nodiscard]] Path history() const { return root_ / "history.sqlite"; }
    [[nodiscard]] Path passed_history() const { return root_ / "history-passed.sqlite"; }
    [[nodiscard]] Path activity() const { return root_ / "activity"; }
    [[nodiscard]] Path deleted() const { return root_ / "deleted.sqlite"; }
    [[nodiscard]] Path nodes() const { return root_ / "nodes"; }
    [[nodiscard]] Path audit() const { return root_ / "audit.sqlite"; }
    [[nodiscard]] Path credentials() const { return root_ / "credentials"; }
    [[nodiscard]] Path webhook() const { return root_ / "webhook"; }
    [[nodiscard]] Path on_freeze() const { return root_ / "on_freeze"; }
    [[nodiscard]] Path fetched() const { return root_ / "fetched"; }
    [[nodiscard]] Path shared() const { return root_ / "shared"; }
    [[nodiscard]] Path sources() const { return root_ / "sources"; }
    [[nodiscard]] Path passed() const { return root_ / "passed"; }
    [[nodiscard]] Path mta_holds() const { return root_ / "mta-holds"; }
    [[nodiscard]] Path spool() const { return root_ / "spool"; }
    [[nodiscard]] Path schedule() const { return root_ / "schedule.sqlite"; }
    [[nodiscard]] Path decisions() const { return root_ / "decisions.sqlite"; }
    [[nodiscard]] Path attempts() const { return root_ / "attempts"; }
    [[nodiscard]] Path milter_control() const { return root_ / "milter.ctl"; }
    [[nodiscard]] Path delayq_control() const { return root_ / "delayq.ctl"; }
    [[nodiscard]] Path nodes_control() const { return root_ / "nodes.ctl"; }
    [[nodiscard]] Path web_control() const { return root_ / "web.ctl"; }

    // Creates the directory if need be, and locks it for this "milter", "delayq" or "web" while the result lives.
    // Throws Failure if another such process holds the lock.
    [[nodiscard]] File lock_for(std::string_view process) const;

private:
    Path root_;
};

// While this lives, a thread of root's uses files as the owner of state_dir. So the services can use what it creates
// there, and no link that their user has made leads it anywhere else.
class AsOwnerOf {
public:
    explicit AsOwnerOf(const StateDir& state);
    AsOwnerOf(const AsOwnerOf&) = delete;
    AsOwnerOf& operator=(const AsOwnerOf&) = delete;
    ~AsOwnerOf();

private:
    std::optional<std::pair<int, int>> before_;  // the user and the group
};

}  // namespace mailweir
