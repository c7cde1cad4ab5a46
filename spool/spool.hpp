// The spool is where held mail lies on disk, one file for each message. A file moves through its directories in one
// direction, by renaming:
//
//   tmp/       the milter is writing it; no client has been told 250
//   incoming/  durable, and perhaps not yet in the schedule
//   queue/     in the schedule
//   damaged/   unreadable, and left for the operator
//
// deleted/ has mail that can still be restored, under its ID. It counts towards no limit, and goes when room is needed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/file.hpp"
#include "spool/envelope.hpp"

namespace mailweir {

class Spool {
public:
    // Creates what is missing.
    explicit Spool(Path root);

    [[nodiscard]] Path tmp() const { return root_ / "tmp"; }
    [[nodiscard]] Path incoming() const { return root_ / "incoming"; }
    [[nodiscard]] Path queue() const { return root_ / "queue"; }
    [[nodiscard]] Path damaged() const { return root_ / "damaged"; }
    [[nodiscard]] Path deleted() const { return root_ / "deleted"; }
    // In the order in which a file passes through them.
    [[nodiscard]] std::vector<Path> directories() const { return {tmp(), incoming(), queue(), damaged()}; }

    // Removes a few files of deleted mail, if there are any. Returns whether there were.
    [[nodiscard]] bool drop_some_deleted() const;
    // Moves a file into damaged/, and returns where it is now.
    [[nodiscard]] Path set_aside(const Path& file) const;
    // Returns the file's envelope, or nothing if the file is gone, unreadable just now, or damaged. The last two are
    // logged, and a damaged file is set aside.
    [[nodiscard]] std::optional<Envelope> examine(const Path& file, const Log& log) const;

private:
    Path root_;
};

}  // namespace mailweir
