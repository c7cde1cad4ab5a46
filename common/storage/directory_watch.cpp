#include "common/storage/directory_watch.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace mailweir {

DirectoryWatch::DirectoryWatch(const std::vector<Path>& directories, std::uint32_t events)
    : inotify_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
    for (const Path& directory : directories)
        if (!inotify_ || ::inotify_add_watch(inotify_.get(), directory.c_str(), events) < 0)
            throw_errno("watch (with inotify)", directory.native());
}

std::optional<std::vector<std::string>> DirectoryWatch::take() const {
    std::vector<std::string> names;
    bool complete = true;
    std::array<char, 4096> buffer{};
    for (ssize_t got = 0; (got = ::read(inotify_.get(), buffer.data(), buffer.size())) > 0;) {
        for (std::size_t at = 0; at < static_cast<std::size_t>(got);) {
            inotify_event event{};
            std::memcpy(&event, &buffer.at(at), sizeof event);
            if ((event.mask & IN_Q_OVERFLOW) != 0) complete = false;
            if (event.len > 0) names.emplace_back(&buffer.at(at + sizeof event));
            at += sizeof event + event.len;
        }
    }
    if (!complete) return std::nullopt;
    return names;
}

}  // namespace mailweir
