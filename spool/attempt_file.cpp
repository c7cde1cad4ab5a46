#include "spool/attempt_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/base/hash.hpp"

namespace mailweir {
namespace {

constexpr std::string_view attempts_heading = "mailweir attempts 1\n";

struct AttemptRecord {
    std::uint64_t secret = 0;
    std::uint64_t sender = 0;
};

off_t offset_of_attempt(std::size_t place) {
    return static_cast<off_t>(attempts_heading.size() + place * sizeof(AttemptRecord));
}

void write_attempt(const Descriptor& file, std::size_t place, AttemptRecord record) {
    std::ignore = ::pwrite(file.get(), &record, sizeof record, offset_of_attempt(place));
}

bool any_attempt_has(const Path& path, std::uint64_t AttemptRecord::* member, std::string_view text) {
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::array<AttemptRecord, 256> records;
    const std::uint64_t hash = hash64(text);
    for (std::size_t place = 0; file; place += records.size()) {
        records.fill({});
        if (::pread(file.get(), records.data(), sizeof records, offset_of_attempt(place)) <= 0) break;
        if (std::ranges::count(records, hash, member) > 0) return true;
    }
    return false;
}

}  // namespace

// The heading takes the file's first block, so attempts can still be written once the disk is full.
AttemptFile::AttemptFile(Path path)
    : path_(std::move(path)), file_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)) {
    std::ignore = ::write(file_.get(), attempts_heading.data(), attempts_heading.size());
}

AttemptFile::~AttemptFile() {
    ::unlink(path_.c_str());
}

void AttemptFile::add(const std::string& secret, std::string_view sender) {
    const auto place = static_cast<std::size_t>(std::ranges::find(secrets_, "") - secrets_.begin());
    if (place == secrets_.size()) secrets_.emplace_back();
    secrets_[place] = secret;
    write_attempt(file_, place, {hash64(secret), hash64(sender)});
}

void AttemptFile::remove(const std::string& secret) {
    const auto found = std::ranges::find(secrets_, secret);
    if (found == secrets_.end()) return;
    found->clear();
    write_attempt(file_, static_cast<std::size_t>(found - secrets_.begin()), {});
}

bool LoopDetector::has_secret(std::string_view secret) const {
    return any_attempt_has(path_, &AttemptRecord::secret, secret);
}

bool LoopDetector::may_be_from(std::string_view sender) const {
    return any_attempt_has(path_, &AttemptRecord::sender, sender);
}

}  // namespace mailweir
