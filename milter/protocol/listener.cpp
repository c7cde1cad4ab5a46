#include "milter/protocol/listener.hpp"

#include <fcntl.h>
#include <grp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <set>

#include <fmt/format.h>
#include <libmilter/mfapi.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"

// libmilter starts a thread that waits here for SIGHUP, SIGTERM and SIGINT, and stops the milter on any of them.
// There is no way to turn that off, so this definition takes the C library's place and keeps the thread asleep.
extern "C" int sigwait(const sigset_t* /*signals*/, int* /*taken*/) {
    for (;;) ::pause();
}

namespace mailweir {
namespace {

std::set<int> listening_sockets() {
    std::set<int> sockets;
    // Descriptors are handed out from the lowest, and only a few are open at the start.
    for (int descriptor = 0; descriptor < 1024; ++descriptor) {
        int listening = 0;
        socklen_t length = sizeof listening;
        if (::getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listening, &length) == 0 && listening != 0)
            sockets.insert(descriptor);
    }
    return sockets;
}

// libmilter does not tell which descriptor it has opened.
Descriptor open_milter_socket(const Endpoint& socket) {
    const std::set<int> others = listening_sockets();
    smfi_setconn(socket.sendmail_text().data());
    smfi_setbacklog(SOMAXCONN);
    errno = 0;
    if (smfi_opensocket(true) == MI_SUCCESS)
        for (const int descriptor : listening_sockets())
            if (!others.contains(descriptor)) return Descriptor(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
    const std::string cause = errno != 0 ? std::generic_category().message(errno) : "it is not an address of this host";
    throw Failure(EX_OSERR, fmt::format("cannot listen on {}: {}", socket.text(), cause));
}

void make_way_for(const Path& socket) {
    std::filesystem::create_directories(socket.parent_path());
    // libmilter would unlink another milter's socket without a word.
    if (connect_unix(socket, std::chrono::seconds(1)))
        throw Failure(EX_TEMPFAIL, fmt::format("another program already listens on {}", socket.native()));
    if (std::filesystem::exists(socket) && !std::filesystem::is_socket(socket))
        throw Failure(EX_CANTCREAT,
                      fmt::format("cannot listen on {}: it exists, and is not a socket", socket.native()));
}

void open_to_mta(const ListenerSettings& settings) {
    const Path& path = settings.socket.path;
    const std::string name = settings.socket_group.value_or("postfix");
    const group* found = ::getgrnam(name.c_str());  // NOLINT(concurrency-mt-unsafe): no other thread looks up groups
    if (found == nullptr && settings.socket_group)
        throw Failure(EX_CONFIG, fmt::format("socket_group: there is no group {}", in_quotes(name)));
    if (found != nullptr && ::chown(path.c_str(), static_cast<uid_t>(-1), found->gr_gid) != 0 && settings.socket_group)
        throw_errno(fmt::format("give group {} the socket", name), path.native());
    if (::chmod(path.c_str(), settings.socket_mode) != 0) throw_errno("set the mode of", path.native());
}

}  // namespace

Listener::Listener(const ListenerSettings& settings, const Log& log) {
    if (settings.socket.is_unix()) make_way_for(settings.socket.path);
    socket_ = open_milter_socket(settings.socket);
    if (settings.socket.is_unix()) {
        open_to_mta(settings);
    } else {
        // Connections inherit it. Without it, the verdict after a recipient's removal waits 40 ms for an ACK.
        const int on = 1;
        ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    }
    thread_ = std::thread([this, log] {
        smfi_main();
        if (stopping_) return;
        log.error("error", {{"reason", "libmilter has given up; it tells why in the system log"}});
        failed_ = true;
        ::kill(::getpid(), SIGTERM);
    });
}

Listener::~Listener() {
    stopping_ = true;
    // smfi_stop() sets a flag and then waits for libmilter's poll to end, which takes up to 5 s. A signal ends the poll
    // quietly, whereas libmilter logs an error if its socket is shut down. Nothing shows when the flag has been set, so
    // the signal is repeated.
    struct sigaction interrupt{};
    interrupt.sa_handler = [](int /*signal*/) {};
    interrupt.sa_flags = SA_RESTART;
    ::sigaction(SIGURG, &interrupt, nullptr);
    const std::future<int> stopped = std::async(std::launch::async, smfi_stop);
    while (stopped.wait_for(std::chrono::milliseconds(2)) != std::future_status::ready)
        ::pthread_kill(thread_.native_handle(), SIGURG);
    thread_.join();
}

}  // namespace mailweir
