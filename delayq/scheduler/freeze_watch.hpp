// The FreezeWatch tells the sidecar which keys are frozen. It reads the file that the milter keeps and does not ask the
// milter, so frozen mail stays frozen while the milter is down.
#pragma once

#include <functional>

#include "limiter/controls/directive_file.hpp"

namespace mailweir {

class FreezeWatch {
public:
    explicit FreezeWatch(Path file) : file_(std::move(file)) {
        refresh();
        take_changes();
    }

    // Sidecars that share a queue must agree at once, even if their milters do not yet. Each refresh calls this.
    void share_by(std::function<void()> exchange) { exchange_ = std::move(exchange); }

    // Reads what is new in the file. Throws as DirectiveReader and the exchange do.
    void refresh();
    // Returns the directives that have been given or have ended since the last call. One that came from another node is
    // returned again when this node's milter has it, since its verdicts change only then.
    std::vector<Directive> take_changes();

    [[nodiscard]] Directives& directives() { return directives_; }

private:
    void read_file_changes();

    DirectiveReader file_;
    Directives directives_;
    std::uint64_t seen_edition_ = 0;
    // By name: when each directive in the file was changed, and whether it is in force.
    std::map<std::string, std::pair<TimePoint, bool>> seen_in_file_;
    std::map<std::string, Directive> changes_;
    std::function<void()> exchange_;
};

}  // namespace mailweir
