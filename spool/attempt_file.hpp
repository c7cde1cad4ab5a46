// The milter must know released mail that a misconfigured listener shows to it again. So each attempt to release a
// message carries a secret in a header, and the sidecar lists the attempts that are under way in a file. The milter
// reads that file, and so never waits for the sidecar. The file is never synced, and is begun afresh at each start:
//
//   "mailweir attempts 1\n", then for each attempt the 64-bit hashes of its secret and of its sender, or 16 zero bytes
//
// If the file cannot be written or read, such mail is limited like any other, which can delay it but not lose it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.hpp"

namespace mailweir {

constexpr std::string_view attempt_header = "X-Mailweir-Attempt";

// The sidecar's side. It removes the file when it is destroyed.
class AttemptFile {
public:
    explicit AttemptFile(Path path);
    AttemptFile(const AttemptFile&) = delete;
    AttemptFile& operator=(const AttemptFile&) = delete;
    ~AttemptFile();

    void add(const std::string& secret, std::string_view sender);
    void remove(const std::string& secret);

private:
    Path path_;
    Descriptor file_;
    std::vector<std::string> secrets_;  // by their place in the file; "" where that is free
};

// The milter's side. Any thread may use it.
class LoopDetector {
public:
    explicit LoopDetector(Path attempt_file) : path_(std::move(attempt_file)) {}

    [[nodiscard]] bool has_secret(std::string_view secret) const;
    // Before the headers, the secret is not to be seen yet, and only the sender can hint at an attempt.
    [[nodiscard]] bool may_be_from(std::string_view sender) const;

private:
    Path path_;
};

}  // namespace mailweir
