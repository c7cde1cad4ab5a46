#include "nodes/node_service.hpp"

#include <fmt/format.h>

#include "access/credentials.hpp"
#include "common/base/losses.hpp"
#include "common/base/random.hpp"
#include "common/control/call.hpp"
#include "common/control/frame.hpp"

namespace mailweir {
namespace {

using namespace std::chrono_literals;

// A node whose heartbeat is older than this is not asked, and a letter to it is dropped.
constexpr Duration silence = 5s;

// A page of mail takes longer to send than a counter.
RedisSettings patient(RedisSettings settings) {
    settings.timeout = std::max<Duration>(settings.timeout, 2s);
    return settings;
}

Roster roster_at_start(const StateDir& state, const std::string& prefix, const Log& log) {
    try {
        if (auto roster = Roster::load(state); roster && roster->prefix == prefix) return *roster;
    } catch (const Failure&) {
        log.warning("nodes_lost", {{"file", state.nodes().native()}, {"reason", "it is damaged"}});
    }
    return {prefix, random_token(16)};
}

}  // namespace

NodeService::NodeService(StateDir state, Settings settings)
    : state_(std::move(state)),
      settings_(std::move(settings)),
      redis_(patient(settings_.redis)),
      shared_roster_(redis_, redis_key_prefix(settings_.prefix) + "nodes"),
      shared_credentials_(redis_, redis_key_prefix(settings_.prefix) + "credentials"),
      roster_(roster_at_start(state_, settings_.prefix, log_)),
      run_(fmt::format("{:020}", system_now().time_since_epoch().count())) {
    settings_.requests.insert(SyncNode::name);
    enter_self();
    save_roster();
    publish();
    SlowControlHandlers slow;
    slow.emplace(AskNodes::name, [this](std::string_view) {
        return std::async(std::launch::async, [this] { return pack(nodes_soon()); });
    });
    slow.emplace(CallNode::name, [this](std::string_view record) {
        return on_link(
            [this, request = unpack_request<CallNode>(record)](const Promise& reply) { call(request, reply); });
    });
    slow.emplace(SyncNode::name, [this](std::string_view record) {
        return on_link([this, request = unpack_request<SyncNode>(record)](const Promise& reply) {
            sync(request);
            reply->set_value(pack(true));
        });
    });
    serve_control(control_, state_.nodes_control(), {}, std::move(slow));
    link_.start();
    control_.start();
    nodes_soon();
}

NodeService::~NodeService() {
    control_.stop();
    link_.stop();
    try {
        if (redis_trouble_.empty() && roster_.by_id.size() > 1) mailbox_.collect(roster_.own_id, Mailbox::stopped);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the others then notice by the silence
    }
}

std::future<std::string> NodeService::on_link(std::function<void(const Promise&)> task) {
    const auto reply = std::make_shared<std::promise<std::string>>();
    std::future<std::string> future = reply->get_future();
    link_.post([task = std::move(task), reply] {
        try {
            task(reply);
        } catch (const RedisError& error) {
            reply->set_exception(std::make_exception_ptr(Failure(EX_TEMPFAIL, error.what())));
        } catch (...) {
            reply->set_exception(std::current_exception());
        }
    });
    return future;
}

// Redis is asked first, so that a node which has just started is known. A command does not wait long for that.
std::vector<Node> NodeService::nodes_soon() {
    std::unique_lock lock(mutex_);
    if (!is_redis_down_) {
        lock.unlock();
        on_link([this](const Promise& done) {
            last_exchange_ = {};
            poll();
            done->set_value("");
        }).wait_for(500ms);
        lock.lock();
    }
    return published_;
}

std::vector<Node> NodeService::other_nodes() {
    std::unique_lock lock(mutex_);
    std::vector<Node> others = published_;
    lock.unlock();
    std::erase_if(others, [](const Node& node) { return node.is_self; });
    return others;
}

// Polls come quickly while a command is under way, and seldom on a site of one node.
void NodeService::poll() {
    constexpr std::string_view cut_off = "this node cannot reach the others";
    const Instant now = std::chrono::steady_clock::now();
    try {
        collect();
        if (now > last_exchange_ + 1s) {
            last_exchange_ = now;
            exchange_roster();
            exchange_credentials();
        }
        redis_trouble_.clear();
        end_loss(cut_off);
    } catch (const std::exception& error) {
        redis_trouble_ = error.what();
        if (roster_.nodes().size() > 1 && begin_loss(cut_off, "Redis does not carry its requests"))
            log_.warning("nodes_unreachable", {{"reason", redis_trouble_}});
        redis_.follow_topology();
    }
    end_lost_calls();
    publish();
    const auto quiet = std::chrono::duration_cast<Duration>(now - last_letter_);
    const bool is_alone = !redis_trouble_.empty() || roster_.nodes().size() == 1;
    link_.set_alarm(std::clamp<Duration>(quiet / 8, 1ms, is_alone ? 500ms : 40ms), [this] { poll(); });
}

void NodeService::collect() {
    std::vector<std::string> forgotten;
    for (const auto& [id, entry] : roster_.by_id)
        if (entry.is_forgotten && heard_.erase(id) > 0) forgotten.push_back(id);
    const Mailbox::Collected collected = mailbox_.collect(roster_.own_id, run_, forgotten);
    note_heartbeats(collected.heartbeats);
    for (const NodeLetter& letter : collected.letters) {
        last_letter_ = std::chrono::steady_clock::now();
        letter.call ? run_errand(letter, *letter.call) : take_reply(letter);
    }
}

void NodeService::note_heartbeats(const std::map<std::string, Mailbox::Heartbeat>& heartbeats) {
    constexpr unsigned proof_of_twin = 3;
    for (const auto& [id, beat] : heartbeats) {
        heard_[id] = {std::chrono::steady_clock::now() - beat.age, beat.run == Mailbox::stopped};
        // A copy of state_dir, as in a cloned machine, has the same ID. The node that has started later takes another.
        if (id != roster_.own_id || beat.run >= run_ || beat.age > silence || ++beats_of_twin_ < proof_of_twin)
            continue;
        beats_of_twin_ = 0;
        roster_.own_id = random_token(16);
        log_.warning("node_cloned", {{"effect", "this node has taken a new ID"}});
        enter_self();
    }
}

void NodeService::enter_self() {
    if (roster_.enter(roster_.own_id, {settings_.name, settings_.shares_queue})) is_roster_saved_ = false;
}

void NodeService::save_roster() {
    constexpr std::string_view not_saved = "the list of nodes is not saved";
    if (is_roster_saved_) return;
    try {
        roster_.save(state_);
        is_roster_saved_ = true;
        end_loss(not_saved);
    } catch (const std::system_error& error) {
        begin_loss(not_saved, error.what());
    }
}

void NodeService::exchange_roster() {
    std::vector<NewestWinsHash::Item> ours;
    for (const auto& [id, entry] : roster_.by_id) ours.push_back({id, entry.changed, pack(entry)});
    if (const auto theirs = shared_roster_.exchange(std::move(ours)))
        for (const NewestWinsHash::Item& item : *theirs)
            if (roster_.merge(item.name, unpack<RosterEntry>(item.record))) is_roster_saved_ = false;
    // A node that was forgotten and has come back is entered again at once.
    const bool was_forgotten = roster_.by_id.at(roster_.own_id).is_forgotten;
    enter_self();
    save_roster();
    if (was_forgotten) exchange_roster();
}

void NodeService::exchange_credentials() {
    constexpr std::string_view not_shared = "accounts and tokens are not shared with the other nodes";
    try {
        const Credentials credentials(state_);
        std::vector<NewestWinsHash::Item> ours;
        for (const Credential& one : credentials.load()) ours.push_back({one.id(), one.changed, pack(one)});
        // A file that has been removed or restored is filled again.
        if (std::exchange(credentials_kept_, ours.size()) > ours.size()) shared_credentials_.forget();
        const auto items = shared_credentials_.exchange(std::move(ours));
        std::vector<Credential> theirs;
        for (const NewestWinsHash::Item& item : items.value_or(std::vector<NewestWinsHash::Item>()))
            theirs.push_back(unpack<Credential>(item.record));
        if (!theirs.empty()) credentials.merge(theirs);
        end_loss(not_shared);
    } catch (const RedisError&) {
        throw;
    } catch (const std::exception& error) {
        shared_credentials_.forget();
        begin_loss(not_shared, error.what());
    }
}

void NodeService::sync(const SyncNode& request) {
    if (const auto found = roster_.by_id.find(request.forget); found != roster_.by_id.end()) {
        roster_.enter(request.forget, {.name = found->second.name, .is_forgotten = true});
        is_roster_saved_ = false;
        save_roster();
        publish();
    }
    exchange_roster();
    exchange_credentials();
    publish();
}

std::string NodeService::trouble_of(const std::string& node) const {
    if (!redis_trouble_.empty()) return "Redis does not answer";
    const auto heard = heard_.find(node);
    if (heard != heard_.end() && heard->second.has_stopped) return "its milter is stopped";
    const bool is_silent = heard == heard_.end() || std::chrono::steady_clock::now() > heard->second.at + silence;
    return is_silent ? "its milter is down, or cannot reach Redis" : "";
}

void NodeService::publish() {
    std::vector<Node> nodes = roster_.nodes();
    for (Node& node : nodes) {
        if (const auto heard = heard_.find(node.id); heard != heard_.end())
            node.last_heard =
                system_now() - std::chrono::round<Duration>(std::chrono::steady_clock::now() - heard->second.at);
        if (!node.is_self) node.trouble = trouble_of(node.id);
    }
    const std::scoped_lock lock(mutex_);
    published_ = std::move(nodes);
    is_redis_down_ = !redis_trouble_.empty();
}

void NodeService::call(const CallNode& request, const Promise& reply) {
    if (const std::string trouble = trouble_of(request.node); !trouble.empty()) throw Failure(EX_UNAVAILABLE, trouble);
    const NodeLetter letter{random_token(20), roster_.own_id, request};
    mailbox_.post(request.node, letter, std::min(request.timeout, silence - 1s));
    last_letter_ = std::chrono::steady_clock::now();
    calls_[letter.token] = {request.node, last_letter_ + request.timeout, reply};
    link_.set_alarm(1ms, [this] { poll(); });
}

void NodeService::end_lost_calls() {
    std::erase_if(calls_, [this](const auto& of_token) {
        const Call& call = of_token.second;
        std::string trouble = trouble_of(call.node);
        if (trouble.empty() && std::chrono::steady_clock::now() > call.deadline) trouble = "its answer is overdue";
        if (!trouble.empty()) call.reply->set_exception(std::make_exception_ptr(Failure(EX_TEMPFAIL, trouble)));
        return !trouble.empty();
    });
}

void NodeService::take_reply(const NodeLetter& letter) {
    const auto call = calls_.extract(letter.token);
    if (!call) return;
    if (letter.exit_code == EX_OK) return call.mapped().reply->set_value(letter.reply);
    call.mapped().reply->set_exception(std::make_exception_ptr(Failure(letter.exit_code, letter.reply)));
}

void NodeService::run_errand(const NodeLetter& letter, const CallNode& call) {
    const auto end = [this, token = letter.token, to = letter.from](std::string_view record, const Failure* failure) {
        end_errand(token, to, record, failure);
    };
    Errand& errand = errands_[letter.token];
    if (!settings_.requests.contains(call.request)) {
        const Failure refusal(EX_PROTOCOL, "it does not take this request from another node: upgrade all nodes");
        return end("", &refusal);
    }
    const auto client_with = [&](Duration timeout) {
        return std::make_unique<AsyncControlClient>(link_, process_of(call.part), socket_of(call.part, state_),
                                                    timeout);
    };
    errand.request = client_with(call.timeout);
    errand.request->send(call.request, call.record, end);
    if (!call.patience || errand.has_ended) return;
    errand.ping = client_with(*call.patience);
    errand.ping->send(ping_request, "", [end](std::string_view, const Failure* failure) {
        if (failure != nullptr) end("", failure);
    });
}

void NodeService::end_errand(const std::string& token, const std::string& to, std::string_view record,
                             const Failure* failure) {
    const auto errand = errands_.find(token);
    if (errand == errands_.end() || std::exchange(errand->second.has_ended, true)) return;
    link_.post([this, token] { errands_.erase(token); });  // not within a client's own callback
    NodeLetter reply{.token = token, .from = roster_.own_id, .reply = std::string(record)};
    if (failure != nullptr) std::tie(reply.exit_code, reply.reply) = std::pair(failure->exit_code(), failure->what());
    try {
        mailbox_.post(to, reply, silence);
    } catch (const RedisError& error) {
        log_.warning("node_reply_lost", {{"reason", error.what()}});
    }
    last_letter_ = std::chrono::steady_clock::now();
    link_.set_alarm(1ms, [this] { poll(); });
}

}  // namespace mailweir
