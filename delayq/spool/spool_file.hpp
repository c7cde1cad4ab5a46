// One held message on disk:
//
//   "mailweir spool 1\n", the content, the Envelope in MessagePack, the content's Seal, the Envelope's Seal
//
// The envelope comes last because a large message is written before the verdict is known.
#pragma once

#include <stdexcept>

#include "common/base/file.hpp"
#include "common/storage/checksum.hpp"
#include "delayq/spool/envelope.hpp"

namespace mailweir {

constexpr std::string_view spool_heading = "mailweir spool 1\n";

// All that follows the content.
std::string spool_trailer(const Envelope& envelope, const Seal& content);

class DamagedFile : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// Throws DamagedFile if the file is not what was written, and std::system_error if it cannot be read just now.
class SpoolFile {
public:
    explicit SpoolFile(const Path& path);

    [[nodiscard]] Envelope envelope() const;
    // With the last one's line end, and no more than fits in 64 kB.
    [[nodiscard]] std::string headers() const;

    // The next piece of content. The checksum is verified before the last piece is returned.
    std::string read();
    [[nodiscard]] bool at_end() const { return position_ == content_.length; }

private:
    File file_;
    Seal content_;
    Seal envelope_;
    Bytes position_ = 0;
    RunningHash hash_;
};

// Of a file that was stored under this name. Throws as SpoolFile does.
Envelope envelope_in(const Path& file, const std::string& name);

}  // namespace mailweir
