// A log file is known by its first bytes, which have a time in them, and not by its name or inode. So it is found again
// however it was rotated: renamed, copied and truncated, or compressed.

#include <fcntl.h>

#include <deque>
#include <map>

#include <boost/describe/class.hpp>

#include "common/base/log.hpp"
#include "common/base/losses.hpp"
#include "common/base/text.hpp"
#include "common/storage/record.hpp"
#include "maillog/unpacked_file.hpp"
#include "providers/feedback/log_follower.hpp"

namespace mailweir {

struct PlaceInFile {
    std::string head;
    std::uint64_t offset = 0;
    bool is_within_line = false;  // whose rest is to be skipped
};
BOOST_DESCRIBE_STRUCT(PlaceInFile, (), (head, offset, is_within_line))

namespace {

constexpr std::size_t head_length = 200;
constexpr std::size_t max_followed_line = 32UL * 1024;

bool has_head(const Path& rotated, const std::string& head) {
    try {
        return maillog::UnpackedFile(rotated).read().starts_with(head);
    } catch (const std::runtime_error&) {
        return false;
    }
}

// Returns the rotated file that begins with the head, and then those that were written after it.
std::deque<Path> rotated_since(const Path& log, const std::string& head) {
    std::multimap<std::filesystem::file_time_type, Path, std::greater<>> newest_first;
    const std::string name = log.filename();
    for (const auto& entry : std::filesystem::directory_iterator(log.parent_path())) {
        const std::string other = entry.path().filename();
        const bool is_rotated = other.size() > name.size() + 1 &&
                                (other.starts_with(name + '.') || other.starts_with(name + '-')) &&
                                is_digit(other[name.size() + 1]);
        if (is_rotated && entry.is_regular_file()) newest_first.emplace(entry.last_write_time(), entry.path());
    }
    std::deque<Path> files;
    for (const auto& [written, path] : newest_first) {
        files.push_front(path);
        if (has_head(path, head)) return files;
    }
    return {};
}

class FileFollower final : public LogFollower {
public:
    FileFollower(Path path, const std::optional<std::string>& place) : path_(std::move(path)) {
        if (place) {
            read_ = unpack<PlaceInFile>(*place);
            return;
        }
        const File& file = file_.emplace(open());
        read_ = {file.read_at(0, head_length), file.size()};
        read_.head.resize(std::min<std::uint64_t>(read_.head.size(), read_.offset));
        read_.is_within_line = read_.offset > 0 && file.read_at(read_.offset - 1, 1) != "\n";
    }

    std::vector<std::string> read() override {
        std::vector<std::string> lines;
        while (lines.empty()) {
            const std::string bytes = next_bytes();
            if (bytes.empty()) break;
            if (read_.offset < head_length) read_.head += bytes.substr(0, head_length - read_.offset);
            read_.offset += bytes.size();
            cut_into_lines(bytes, lines);
        }
        return lines;
    }

    [[nodiscard]] std::string place() const override {
        const std::uint64_t offset = read_.offset - line_.size();
        return pack(PlaceInFile{read_.head.substr(0, std::min<std::uint64_t>(offset, head_length)), offset,
                                read_.is_within_line});
    }

private:
    [[nodiscard]] File open() const { return {path_, O_RDONLY | O_NONBLOCK}; }

    [[nodiscard]] bool goes_on_in(const File& file) const {
        return file.size() >= read_.offset && file.read_at(0, read_.head.size()) == read_.head;
    }

    void begin_next_file() {
        read_ = {};
        line_.clear();
    }

    // Only a line feed ends a line, and the rest of one that is too long is dropped. So no text within a line can pass
    // for another. Zeros are what a truncation or a crash leaves.
    void cut_into_lines(std::string_view bytes, std::vector<std::string>& lines) {
        for (const char c : bytes) {
            if (c == '\n' || c == '\0') {
                if (!line_.empty()) lines.push_back(std::exchange(line_, {}));
                read_.is_within_line = false;
            } else if (!read_.is_within_line) {
                line_ += c;
                read_.is_within_line = line_.size() == max_followed_line;
                if (read_.is_within_line) lines.push_back(std::exchange(line_, {}));
            }
        }
    }

    std::string next_rotated_bytes() {
        for (; !rotated_.empty(); rotated_.pop_front()) {
            if (!unpacked_) {
                unpacked_.emplace(rotated_.front());
                to_skip_ = read_.offset;
            }
            for (std::string_view bytes = unpacked_->read(); !bytes.empty(); bytes = unpacked_->read()) {
                const std::size_t skipped = std::min<std::uint64_t>(to_skip_, bytes.size());
                to_skip_ -= skipped;
                if (skipped < bytes.size()) return std::string(bytes.substr(skipped));
            }
            unpacked_.reset();
            begin_next_file();
        }
        return "";
    }

    std::string next_bytes() {
        constexpr std::size_t block = 64UL * 1024;
        if (std::string bytes = next_rotated_bytes(); !bytes.empty()) return bytes;
        const bool is_intact = file_ && goes_on_in(*file_);
        if (is_intact && file_->size() > read_.offset) return file_->read_at(read_.offset, block);
        if (is_intact && !std::filesystem::exists(path_)) return "";

        File current = open();
        if (goes_on_in(current)) return file_.emplace(std::move(current)).read_at(read_.offset, block);
        // Syslog writes to a renamed file until it is told, so that has ended only when the new one has a line.
        if (is_intact && current.size() == 0) return "";
        if (is_intact && file_->size() > read_.offset) return file_->read_at(read_.offset, block);

        file_.reset();
        if (!is_intact) rotated_ = rotated_since(path_, read_.head);
        if (!is_intact && rotated_.empty()) {
            Log("milter").warning("feedback_gap", {{"log", path_.native()},
                                                   {"reason", "it was rotated, and the old file is not beside it"}});
            note_loss(uncounted_bounces, "the mail log was rotated, and the old file is not beside it");
        }
        if (rotated_.empty()) begin_next_file();
        return next_bytes();
    }

    Path path_;
    std::optional<File> file_;
    PlaceInFile read_;
    std::string line_;          // the last bytes that were read, until their line ends
    std::deque<Path> rotated_;  // to be read before the log itself
    std::optional<maillog::UnpackedFile> unpacked_;
    std::uint64_t to_skip_ = 0;
};

}  // namespace

std::unique_ptr<LogFollower> follow_file(const Path& path, const std::optional<std::string>& place) {
    return std::make_unique<FileFollower>(path, place);
}

}  // namespace mailweir
