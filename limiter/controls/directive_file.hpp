// Each node keeps its directives in a file, so that they survive a crash and an emptied Redis. The milter writes it,
// and the sidecar reads it to know what is frozen. Changes are appended, so that the 2,000th freeze costs no more than
// the first.
//
// Format 2 is the line "mailweir directives 2", a commit mark, and batches. A batch is a Checksum and a list in
// MessagePack, and a later directive replaces an earlier one of the same name. The mark is a Checksum whose length is
// the offset at which the last whole batch ends. It is rewritten after that batch has been synced, so bytes past it are
// from a crash, and a file that ends before it is damaged.
//
// Format 1 is its own first line and one batch. It is read, and the first change replaces it.
#pragma once

#include <optional>
#include <vector>

#include "common/base/file.hpp"
#include "limiter/controls/directives.hpp"

namespace mailweir {

// Follows the file while another process writes it.
class DirectiveReader {
public:
    explicit DirectiveReader(Path path) : path_(std::move(path)) {}

    struct Read {
        std::vector<Directive> directives;  // each name once
        bool is_whole_file = false;
    };
    // Returns what has been written since the last call, which is nothing while there is no file. A damaged file throws
    // Failure, since going on could release frozen mail.
    Read read();

private:
    bool open_if_replaced();

    Path path_;
    Descriptor opened_;  // its link count drops to 0 when the file is replaced
    std::optional<File> file_;
    std::uint64_t offset_ = 0;  // up to which the file has been read
};

// A change is on the disk when the method returns. Errors are thrown as in file.hpp.
class DirectiveWriter {
public:
    explicit DirectiveWriter(Path path) : path_(std::move(path)) {}

    // Writes nothing and returns false if the file must be replaced instead: this writer has not made it, a write has
    // failed, or the appended changes have outgrown the rest.
    [[nodiscard]] bool append(const std::vector<Directive>& changes);
    void replace(const std::vector<Directive>& all);

private:
    Path path_;
    std::uint64_t size_ = 0;  // 0 if the file's state is not known
    std::uint64_t max_size_ = 0;
};

// These read and replace the whole file.
std::vector<Directive> load_directives(const Path& path);
void save_directives(const Path& path, const std::vector<Directive>& directives);

}  // namespace mailweir
