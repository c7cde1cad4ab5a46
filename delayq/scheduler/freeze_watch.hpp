// The FreezeWatch tells the sidecar which keys are frozen. It reads the file that the milter keeps and does not ask the
// milter, so frozen mail stays frozen while the milter is down.
#pragma once

#include <functional>

#include "common/base/file.hpp"
#include "limiter/controls/directives.hpp"

namespace mailweir {

class FreezeWatch {
public:
    explicit FreezeWatch(Path file) : file_(std::move(file)) { refresh(); }

    // Sidecars that share a queue must agree at once, even if their milters do not yet. Each refresh calls this.
    void share_by(std::function<void()> exchange) { exchange_ = std::move(exchange); }

    // Reads the file again if it has been replaced. Throws as load_directives() and the exchange do.
    void refresh();
    // Whether the directives have changed since the last call.
    bool take_change() { return std::exchange(seen_edition_, directives_.edition()) != directives_.edition(); }

    [[nodiscard]] Directives& directives() { return directives_; }

private:
    void read_if_replaced();

    Path file_;
    Descriptor last_read_;  // its link count drops to 0 when the file is replaced
    Directives directives_;
    std::uint64_t seen_edition_ = 0;
    std::function<void()> exchange_;
};

}  // namespace mailweir
