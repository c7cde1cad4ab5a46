// The NodeService makes a node part of a site. It runs in the milter's process if the counters are in Redis, on threads
// and a connection of its own, so the mail never waits for it. It keeps the roster and the credentials in step with the
// other nodes, passes this node's commands on to them, and passes theirs on to this node's control sockets.
#pragma once

#include <future>
#include <mutex>
#include <set>

#include "common/control/async_client.hpp"
#include "common/redis/newest_wins.hpp"
#include "nodes/mailbox.hpp"
#include "nodes/roster.hpp"

namespace mailweir {

class NodeService {
public:
    struct Settings {
        RedisSettings redis;
        std::string prefix;
        std::string name;
        bool shares_queue = false;
        std::set<std::string_view> requests;  // the names of those that other nodes may make here
    };

    NodeService(StateDir state, Settings settings);
    NodeService(const NodeService&) = delete;
    NodeService& operator=(const NodeService&) = delete;
    ~NodeService();

    // As they were at the last poll. Any thread may call it.
    std::vector<Node> other_nodes();

private:
    using Instant = std::chrono::steady_clock::time_point;
    using Promise = std::shared_ptr<std::promise<std::string>>;

    struct Heard {
        Instant at;
        bool has_stopped = false;
    };
    // A call of this node's that awaits its reply.
    struct Call {
        std::string node;
        Instant deadline;
        Promise reply;
    };
    // Another node's call that this one is working on.
    struct Errand {
        std::unique_ptr<AsyncControlClient> request;
        std::unique_ptr<AsyncControlClient> ping;
        bool has_ended = false;
    };

    // Any thread may call these two. All else runs on `link_`.
    std::future<std::string> on_link(std::function<void(const Promise&)> task);
    std::vector<Node> nodes_soon();

    void poll();
    void collect();
    void note_heartbeats(const std::map<std::string, Mailbox::Heartbeat>& heartbeats);
    void exchange_roster();
    void exchange_credentials();
    void enter_self();
    void save_roster();
    void publish();
    void sync(const SyncNode& request);
    [[nodiscard]] std::string trouble_of(const std::string& node) const;
    void call(const CallNode& request, const Promise& reply);
    void end_lost_calls();
    void take_reply(const NodeLetter& letter);
    void run_errand(const NodeLetter& letter, const CallNode& call);
    void end_errand(const std::string& token, const std::string& to, std::string_view record, const Failure* failure);

    StateDir state_;
    Settings settings_;
    Log log_{"nodes"};
    RedisClient redis_;
    Mailbox mailbox_{redis_, settings_.prefix};
    NewestWinsHash shared_roster_;
    NewestWinsHash shared_credentials_;
    std::size_t credentials_kept_ = 0;
    Roster roster_;
    bool is_roster_saved_ = false;
    std::string run_;
    unsigned beats_of_twin_ = 0;
    std::map<std::string, Heard> heard_;
    std::string redis_trouble_;
    Instant last_letter_;
    Instant last_exchange_;
    std::mutex mutex_;  // for the next two
    std::vector<Node> published_;
    bool is_redis_down_ = false;
    std::map<std::string, Call> calls_;  // by token
    EventLoop link_{log_};
    std::map<std::string, Errand> errands_;
    EventLoop control_{log_};
};

}  // namespace mailweir
