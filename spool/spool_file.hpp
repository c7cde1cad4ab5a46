// A spool file holds one message and never changes. SpoolFile reads it and verifies its checksums. The layout is:
//
//   "mailweir spool 1\n", the content, the Envelope in MessagePack, the content's Checksum, the Envelope's Checksum
//
// The envelope comes last because a large message is written before the verdict is known.
#pragma once

#include "common/base/file.hpp"
#include "common/smtp/content.hpp"
#include "common/storage/checksum.hpp"
#include "spool/envelope.hpp"

namespace mailweir {

constexpr std::string_view spool_heading = "mailweir spool 1\n";

// Returns the bytes that follow the content in the file.
std::string spool_trailer(const std::string& packed_envelope, const Checksum& content);

constexpr Bytes spool_file_size(Bytes content, Bytes packed_envelope) {
    return spool_heading.size() + content + packed_envelope + 2 * Checksum::width;
}

// The size of the file for mail of which only this much is known. The rest of an envelope adds a few hundred bytes.
Bytes least_file_size(const Message& message, const std::vector<HeldRecipients>& held);

// Throws DamagedFile if the file is not what was written, and std::system_error if it cannot be read just now.
class SpoolFile final : public Content {
public:
    explicit SpoolFile(const Path& path);

    [[nodiscard]] Envelope envelope() const;
    [[nodiscard]] std::string headers() const override;
    std::string read() override;
    [[nodiscard]] bool at_end() const override { return position_ == content_.length; }
    // These are for a reader on another node, which checks the checksum itself. A piece has a megabyte at most.
    [[nodiscard]] std::string piece_at(Bytes offset) const;
    [[nodiscard]] const Checksum& checksum() const { return content_; }

private:
    [[nodiscard]] std::string read_at(Bytes offset, Bytes length) const;

    File file_;
    std::string whole_;  // a small file is read in one call
    Checksum content_;
    Checksum envelope_;
    Bytes position_ = 0;
    RunningHash hash_;
};

// Returns the envelope of a file that was stored under this name, and checks that the name has its ID. Throws as
// SpoolFile does.
Envelope envelope_in(const Path& file, const std::string& name);

}  // namespace mailweir
