#include "spool/spool_file.hpp"

#include <fcntl.h>

#include "common/storage/record.hpp"
#include "spool/spool_name.hpp"

namespace mailweir {
namespace {

constexpr Bytes piece_size = 64U << 10U;

}  // namespace

std::string spool_trailer(const std::string& packed_envelope, const Checksum& content) {
    return packed_envelope + content.bytes() + Checksum::of(packed_envelope).bytes();
}

Bytes least_file_size(const Message& message, const std::vector<HeldRecipients>& held) {
    const Envelope envelope{.message = message,
                            .recipient_options = std::vector<RecipientOptions>(message.recipients.size()),
                            .held = held};
    return spool_file_size(message.size, pack(envelope).size());
}

SpoolFile::SpoolFile(const Path& path) : file_(path, O_RDONLY) {
    const Bytes size = file_.size();
    const Bytes framing = spool_file_size(0, 0);
    if (size < framing) throw DamagedFile("it is cut short");
    if (size <= piece_size) whole_ = file_.read_at(0, size);
    if (read_at(0, spool_heading.size()) != spool_heading) throw DamagedFile("it is not a spool file of format 1");
    content_ = Checksum::parse(read_at(size - 2 * Checksum::width, Checksum::width));
    envelope_ = Checksum::parse(read_at(size - Checksum::width, Checksum::width));
    if (content_.length > size - framing || envelope_.length != size - framing - content_.length)
        throw DamagedFile("its length is wrong");
}

std::string SpoolFile::read_at(Bytes offset, Bytes length) const {
    return whole_.empty() ? file_.read_at(offset, length) : whole_.substr(offset, length);
}

Envelope SpoolFile::envelope() const {
    const std::string packed = read_at(spool_heading.size() + content_.length, envelope_.length);
    if (Checksum::of(packed) != envelope_) throw DamagedFile("its envelope's checksum is wrong");
    try {
        return unpack<Envelope>(packed);
    } catch (const BadValue& error) {
        throw DamagedFile(error.what());
    }
}

std::string SpoolFile::headers() const {
    const std::string start = "\r\n" + read_at(spool_heading.size(), std::min(content_.length, piece_size));
    const auto blank_line = start.find("\r\n\r\n");
    return start.substr(2, blank_line != std::string::npos ? blank_line : start.rfind("\r\n"));
}

std::string SpoolFile::read() {
    const Bytes wanted = std::min(content_.length - position_, piece_size);
    std::string piece = read_at(spool_heading.size() + position_, wanted);
    position_ += wanted;
    hash_.add(piece);
    if (at_end() && hash_.value() != content_.checksum) throw DamagedFile("its content's checksum is wrong");
    return piece;
}

std::string SpoolFile::piece_at(Bytes offset) const {
    constexpr Bytes large_piece = 1U << 20U;
    offset = std::min(offset, content_.length);
    return read_at(spool_heading.size() + offset, std::min(content_.length - offset, large_piece));
}

Envelope envelope_in(const Path& file, const std::string& name) {
    Envelope envelope = SpoolFile(file).envelope();
    if (SpoolName::id_in(name) != envelope.id) throw DamagedFile("it has been renamed");
    return envelope;
}

}  // namespace mailweir
