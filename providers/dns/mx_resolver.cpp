#include "providers/dns/mx_resolver.hpp"

#include <arpa/nameser.h>
#include <poll.h>
#include <resolv.h>
#include <sys/eventfd.h>

#include <deque>
#include <map>
#include <mutex>
#include <span>
#include <thread>

#include <ares.h>
#include <fmt/format.h>

#include "common/mail/address.hpp"

namespace mailweir {
namespace {

constexpr std::size_t max_queries_in_flight = 100;
constexpr std::size_t max_with_urgent_queries = 2000;
constexpr std::size_t max_queries_waiting = 10'000;
constexpr std::size_t max_equal_hosts = 32;

void check_ares(int status) {
    if (status != ARES_SUCCESS)
        throw std::runtime_error(fmt::format("cannot set up the DNS: {}", ::ares_strerror(status)));
}

// c-ares's own parser drops the TTL. That of an answer without an MX is the TTL of the SOA beside it (RFC 2308).
MxAnswer read_mx_answer(const unsigned char* bytes, int length) {
    ns_msg message{};
    if (bytes == nullptr || ::ns_initparse(bytes, length, &message) != 0) return {.trouble = "the answer is malformed"};
    MxAnswer answer;
    std::optional<Duration> ttl;
    unsigned best = UINT_MAX;
    ns_rr record{};
    for (int i = 0; ::ns_parserr(&message, ns_s_an, i, &record) == 0; ++i) {
        keep_earliest<Duration>(ttl, std::chrono::seconds(record.ttl));
        std::array<char, NS_MAXDNAME> name{};
        if (record.type != ns_t_mx || record.rdlength <= NS_INT16SZ ||
            ::dn_expand(bytes, bytes + length, record.rdata + NS_INT16SZ, name.data(), name.size()) < 0)
            continue;
        const unsigned preference = ::ns_get16(record.rdata);
        if (preference < best) answer.hosts.clear();
        best = std::min(best, preference);
        if (std::string host = normal_domain(name.data());
            preference == best && !host.empty() && answer.hosts.size() < max_equal_hosts)
            answer.hosts.push_back(std::move(host));
    }
    if (best == UINT_MAX && ::ns_parserr(&message, ns_s_ns, 0, &record) == 0)
        keep_earliest<Duration>(ttl, std::chrono::seconds(record.ttl));
    answer.ttl = ttl.value_or(Duration());
    return answer;
}

}  // namespace

class MxResolver::Channel {
public:
    Channel(const DnsSettings& settings, OnAnswer on_answer) : on_answer_(std::move(on_answer)) {
        if (!wake_) throw_errno("set up", "the DNS");
        // Within the timeout there is time for a second try, or a second server. An answer that comes later still
        // serves the next message.
        ares_options options{};
        options.timeout = static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(settings.timeout / 3).count());
        options.tries = 3;
        options.sock_state_cb = [](void* self, ares_socket_t socket, int reads, int writes) {
            static_cast<Channel*>(self)->watch(socket, reads != 0, writes != 0);
        };
        options.sock_state_cb_data = this;
        ares_channel opened = nullptr;
        check_ares(
            ::ares_init_options(&opened, &options, ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB));
        ares_.reset(opened);

        std::string servers;
        for (const Endpoint& server : settings.servers) servers += (servers.empty() ? "" : ",") + server.text();
        if (!servers.empty()) check_ares(::ares_set_servers_ports_csv(opened, servers.c_str()));
        thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
    }

    bool ask(std::string domain, bool is_urgent) {
        const std::scoped_lock lock(mutex_);
        std::deque<std::string>& line = is_urgent ? urgent_ : waiting_;
        if (line.size() >= max_queries_waiting) return false;
        line.push_back(std::move(domain));
        ::eventfd_write(wake_.get(), 1);
        return true;
    }

private:
    struct Query {
        Channel* channel;
        std::string domain;
    };

    void watch(ares_socket_t socket, bool reads, bool writes) {
        sockets_[socket] = static_cast<short>((reads ? POLLIN : 0) | (writes ? POLLOUT : 0));
        if (!reads && !writes) sockets_.erase(socket);
    }

    static void on_reply(void* argument, int status, int /*timeouts*/, unsigned char* bytes, int length) {
        const std::unique_ptr<Query> query(static_cast<Query*>(argument));
        if (status == ARES_EDESTRUCTION) return;
        --query->channel->in_flight_;
        MxAnswer answer;
        if (status == ARES_SUCCESS || status == ARES_ENODATA || status == ARES_ENOTFOUND)
            answer = read_mx_answer(bytes, length);
        else if (status != ARES_EBADNAME)
            answer.trouble = ::ares_strerror(status);
        query->channel->on_answer_(query->domain, std::move(answer));
    }

    void start_queries() {
        while (in_flight_ < max_with_urgent_queries) {
            std::unique_lock lock(mutex_);
            if (urgent_.empty() && (waiting_.empty() || in_flight_ >= max_queries_in_flight)) return;
            std::deque<std::string>& line = urgent_.empty() ? waiting_ : urgent_;
            const std::string domain = std::move(line.front());
            line.pop_front();
            lock.unlock();
            ++in_flight_;
            ::ares_query(ares_.get(), domain.c_str(), ns_c_in, ns_t_mx, on_reply, new Query{this, domain});
        }
    }

    void run(const std::stop_token& stop) {
        const std::stop_callback wake(stop, [this] { ::eventfd_write(wake_.get(), 1); });
        while (!stop.stop_requested()) {
            start_queries();
            std::vector<pollfd> polled{{wake_.get(), POLLIN}};
            for (const auto& [socket, events] : sockets_) polled.push_back({socket, events});
            timeval wait{};
            const bool has_timer = ::ares_timeout(ares_.get(), nullptr, &wait) != nullptr;
            ::poll(polled.data(), polled.size(),
                   has_timer ? static_cast<int>(wait.tv_sec * 1000 + wait.tv_usec / 1000 + 1) : -1);

            eventfd_t wakes = 0;
            ::eventfd_read(wake_.get(), &wakes);
            for (const pollfd& socket : std::span(polled).subspan(1))
                if (socket.revents != 0)
                    ::ares_process_fd(ares_.get(), (socket.revents & ~POLLOUT) != 0 ? socket.fd : ARES_SOCKET_BAD,
                                      (socket.revents & POLLOUT) != 0 ? socket.fd : ARES_SOCKET_BAD);
            ::ares_process_fd(ares_.get(), ARES_SOCKET_BAD, ARES_SOCKET_BAD);  // for the timeouts
        }
    }

    OnAnswer on_answer_;
    Descriptor wake_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    std::mutex mutex_;  // for the next two
    std::deque<std::string> urgent_;
    std::deque<std::string> waiting_;
    std::map<ares_socket_t, short> sockets_;
    std::size_t in_flight_ = 0;
    std::unique_ptr<std::remove_pointer_t<ares_channel>, void (*)(ares_channel)> ares_{nullptr, ::ares_destroy};
    std::jthread thread_;
};

MxResolver::MxResolver(const DnsSettings& settings, OnAnswer on_answer)
    : channel_(std::make_unique<Channel>(settings, std::move(on_answer))) {}

MxResolver::~MxResolver() = default;

bool MxResolver::ask(std::string domain, bool is_urgent) {
    return channel_->ask(std::move(domain), is_urgent);
}

}  // namespace mailweir
