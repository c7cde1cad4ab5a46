// Nodes is how a command reaches the processes of all nodes: this node's by their control sockets, and the others'
// through the NodeService. Without Redis there is one node, which has no name. An object is for one command, and any of
// that command's threads may use it. Its methods block.
#pragma once

#include <future>
#include <map>
#include <mutex>
#include <span>

#include "common/control/call.hpp"
#include "nodes/requests.hpp"

namespace mailweir {

// A node that has not answered.
struct SilentNode {
    Node node;
    Failure failure;

    // "node mx2 did not answer, so EFFECT". It names no path, so a scope may read it.
    [[nodiscard]] std::string text(std::string_view effect) const;
};

template <class Reply>
struct NodeReplies {
    // Throws why this node, or else the first, has not answered, unless any has.
    void require_any() const {
        if (!replies.empty() || silent.empty()) return;
        const auto own = std::ranges::find_if(silent, [](const SilentNode& one) { return one.node.is_self; });
        throw Failure((own == silent.end() ? silent.front() : *own).failure);
    }
    void add_warnings(std::string_view effect, std::vector<std::string>& warnings) const {
        for (const SilentNode& one : silent) warnings.push_back(one.text(effect));
    }

    std::vector<std::pair<Node, Reply>> replies;
    std::vector<SilentNode> silent;
};

class Nodes {
public:
    // The patience is as for ControlClient.
    explicit Nodes(StateDir state, std::optional<Duration> patience = {})
        : state_(std::move(state)), patience_(patience) {}

    // By name. They are looked up at the first call.
    const std::vector<Node>& all();
    const Node& self() { return *std::ranges::find(all(), true, &Node::is_self); }
    std::vector<Node> others();
    // Throws EX_USAGE if there is none of this name.
    const Node& named(const std::string& name);
    // Returns one node for each queue. Of those that share one, it is this node if it does.
    std::vector<Node> with_queues();

    // Throws as ControlPeer does. A process that has once not answered is not waited for again.
    template <class Request>
    typename Request::Reply call(const Node& node, NodePart part, const Request& request,
                                 Duration timeout = std::chrono::minutes(1)) {
        return unpack<typename Request::Reply>(exchange(node, part, Request::name, pack(request), timeout));
    }

    // Does the work for all these nodes at once. A failure other than silence is passed on.
    template <class Work>
    static auto on_each(std::span<const Node> nodes, Work work) {
        using WorkReply = std::invoke_result_t<Work, const Node&>;
        std::vector<std::future<WorkReply>> futures;
        futures.reserve(nodes.size());
        for (const Node& node : nodes)
            futures.push_back(std::async(futures.empty() ? std::launch::deferred : std::launch::async, work, node));
        NodeReplies<WorkReply> all;
        for (std::size_t i = 0; i < nodes.size(); ++i) {
            try {
                all.replies.emplace_back(nodes[i], futures[i].get());
            } catch (const Failure& failure) {
                if (!is_silence(failure, nodes[i])) throw;
                all.silent.push_back({nodes[i], failure});
            }
        }
        return all;
    }

    template <class Request>
    auto ask(std::span<const Node> nodes, NodePart part, const Request& request,
             Duration timeout = std::chrono::minutes(1)) {
        return on_each(nodes, [&](const Node& node) { return call(node, part, request, timeout); });
    }

    // Has all nodes take up this one's change of the roster or the credentials now. Returns those that have not.
    std::vector<SilentNode> sync(const SyncNode& request = {});

private:
    static bool is_silence(const Failure& failure, const Node& node);
    std::string exchange(const Node& node, NodePart part, std::string_view name, std::string record, Duration timeout);
    [[nodiscard]] std::vector<Node> look_up() const;

    StateDir state_;
    std::optional<Duration> patience_;
    std::mutex mutex_;
    std::vector<Node> all_;
    std::map<std::pair<std::string, NodePart>, Failure> hung_;
};

}  // namespace mailweir
