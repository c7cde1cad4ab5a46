// Blocking file I/O that leaves the system calls on which durability depends in plain view. Errors are thrown as
// std::system_error, and name the path.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace mailweir {

using Path = std::filesystem::path;

// Throws std::system_error with "cannot VERB OBJECT: " and errno's text.
[[noreturn]] void throw_errno(std::string_view verb, std::string_view object);

// Owns a file descriptor, and closes it.
class Descriptor {
public:
    explicit Descriptor(int fd = -1) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
    Descriptor& operator=(Descriptor&& other) noexcept;
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();

    explicit operator bool() const { return fd_ >= 0; }
    [[nodiscard]] int get() const { return fd_; }
    int release() { return std::exchange(fd_, -1); }

private:
    int fd_;
};

class File {
public:
    // The flags are open(2)'s. A new file is private to its owner.
    File(Path path, int flags);

    void write(std::string_view bytes) const;
    // Returns fewer bytes than were asked for only at the end of the file.
    [[nodiscard]] std::string read_at(std::uint64_t offset, std::size_t length) const;
    [[nodiscard]] std::uint64_t size() const;
    void sync() const;
    // Takes an exclusive lock, or returns false if another process holds it. The lock is freed when the file is closed,
    // however the process ends.
    [[nodiscard]] bool try_lock() const;
    [[nodiscard]] const Path& path() const { return path_; }

private:
    Path path_;
    Descriptor descriptor_;
};

std::string read_file(const Path& path);

// Replaces the file durably and atomically: a reader or a crash finds the old bytes or the new. It writes PATH.new
// first.
void replace_file(const Path& path, std::string_view bytes);

// Makes the names that were created, renamed or removed in a directory survive a power loss.
void sync_directory(const Path& directory);

// Returns the free inodes on this path's file system, or UINT64_MAX if it has no such limit.
std::uint64_t free_inodes(const Path& path);

// Durably creates a directory, private to its owner, and any missing parents.
void make_directory(const Path& directory);

}  // namespace mailweir
