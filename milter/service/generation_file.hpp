// The GenerationFile remembers which generation of Redis's data has had this node's copy, so that a node which starts
// can tell whether Redis has lost data meanwhile. It is the line "mailweir redis-generation 1", and a line with the ID.
#pragma once

#include <cstdint>

#include "common/base/file.hpp"

namespace mailweir {

class GenerationFile {
public:
    explicit GenerationFile(Path path);

    // Returns 0 if there is no file.
    [[nodiscard]] std::uint64_t saved() const { return saved_; }
    // Does nothing if the ID is saved already.
    void save(std::uint64_t id);

private:
    Path path_;
    std::uint64_t saved_ = 0;
};

}  // namespace mailweir
