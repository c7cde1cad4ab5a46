// The FreezeWatch tells the sidecar which keys are frozen. It reads the file that the milter keeps and does not ask the
// milter, so frozen mail stays frozen while the milter is down.
#pragma once

#include <functional>

#include "common/base/file.hpp"
#include "limiter/controls/directives.hpp"

namespace mailweir {

class FreezeWatch {
public:
    explicit FreezeWatch(Path file) : file_(std::move(file)) {
        refresh();
        take_changes();
    }

    // Sidecars that share a queue must agree at once, even if their milters do not yet. Each refresh calls this.
    void share_by(std::function<void()> exchange) { exchange_ = std::move(exchange); }

    // Reads the file again if it has been replaced. Throws as load_directives() and the exchange do.
    void refresh();
    // Returns the directives that have been given or have ended since the last call. One that came from another node is
    // returned again when this node's milter has it, since its verdicts change only then.
    std::vector<Directive> take_changes();

    [[nodiscard]] Directives& directives() { return directives_; }

private:
    using States =
        std::map<std::string, std::pair<TimePoint, bool>>;  // by name: when it changed, and if it is in force

    void read_if_replaced();
    void note_changes(const std::vector<Directive>& all, States& seen);

    Path file_;
    Descriptor last_read_;  // its link count drops to 0 when the file is replaced
    Directives directives_;
    std::uint64_t seen_edition_ = 0;
    States seen_;
    States seen_in_file_;
    std::map<std::string, Directive> changes_;
    std::function<void()> exchange_;
};

}  // namespace mailweir
