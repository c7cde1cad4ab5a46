// A Capture keeps a message's content while it comes in, before the verdict is known. A small message stays in memory,
// and a large one spills into what may become its spool file. append() keeps a disk error to itself and name_file()
// throws it, so that only mail that must be held suffers from it. It is for one thread at a time.
#pragma once

#include <exception>
#include <optional>
#include <string>

#include "common/base/file.hpp"
#include "common/base/hash.hpp"
#include "spool/envelope.hpp"
#include "spool/shared_sync.hpp"
#include "spool/spool.hpp"

namespace mailweir {

class Capture {
public:
    static constexpr Bytes memory_limit = 128U << 10U;

    // Content past the size limit is not kept: the queue would not take it.
    Capture(Path tmp_directory, Bytes size_limit) : directory_(std::move(tmp_directory)), size_limit_(size_limit) {}
    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;
    ~Capture() { discard(); }

    void append(std::string_view bytes);

    // Ends the content, and adds the envelope. Returns the size that the file will have.
    Bytes seal(Envelope envelope);
    // Gives the file this name in the temporary directory, and creates it if nothing has spilled.
    void name_file(const std::string& name);
    // Completes the sealed and named file, and moves it durably into the spool. If this throws, nothing stays there.
    void commit(const Spool& spool, SharedSync& incoming_sync);

private:
    struct Spill {
        File file;
        RunningHash hash;
        bool has_heading = false;
    };

    void create(const std::string& name);
    // Empties the buffer into the checksum. Returns what is to be written for it.
    std::string take_buffer();
    void discard() noexcept;

    Path directory_;
    Bytes size_limit_;
    Bytes size_ = 0;
    std::string buffer_;
    bool has_spilled_eight_bit_ = false;
    std::string packed_envelope_;
    std::exception_ptr trouble_;
    std::optional<Spill> spill_;
    Path path_;  // where the file is, while it is ours to remove
};

}  // namespace mailweir
