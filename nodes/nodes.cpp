#include "nodes/nodes.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "nodes/roster.hpp"

namespace mailweir {

std::string SilentNode::text(std::string_view effect) const {
    return fmt::format("{} did not answer, so {}", node.name.empty() ? "this node" : "node " + node.name, effect);
}

// Another node may run another version.
bool Nodes::is_silence(const Failure& failure, const Node& node) {
    return failure.is_outage() || (failure.exit_code() == EX_PROTOCOL && !node.is_self);
}

std::vector<Node> Nodes::look_up() const {
    const std::optional<Roster> roster = Roster::load(state_);
    if (!roster) return {{.is_self = true}};
    try {
        ControlClient service("milter", state_.nodes_control(), std::chrono::seconds(2));
        return mailweir::call(service, AskNodes());
    } catch (const Failure& failure) {
        if (failure.exit_code() == EX_NOPERM) throw;
    }
    std::vector<Node> nodes = roster->nodes();
    for (Node& node : nodes)
        if (!node.is_self) node.trouble = "it is reached through this node's milter, which is down";
    return nodes;
}

const std::vector<Node>& Nodes::all() {
    const std::scoped_lock lock(mutex_);
    if (all_.empty()) all_ = look_up();
    return all_;
}

std::vector<Node> Nodes::others() {
    std::vector<Node> nodes = all();
    std::erase_if(nodes, [](const Node& node) { return node.is_self; });
    return nodes;
}

const Node& Nodes::named(const std::string& name) {
    const auto found =
        std::ranges::find_if(all(), [&](const Node& node) { return equal_ignoring_case(node.name, name); });
    if (found == all().end())
        throw Failure(EX_USAGE, "there is no node " + in_quotes(name) + "; see: mailweir node list");
    return *found;
}

std::vector<Node> Nodes::with_queues() {
    std::vector<Node> nodes = all();
    const auto best = std::ranges::max_element(
        nodes, {}, [](const Node& node) { return std::tuple(node.shares_queue, node.is_self, node.trouble.empty()); });
    std::erase_if(nodes, [id = best->id](const Node& node) { return node.shares_queue && node.id != id; });
    return nodes;
}

std::string Nodes::exchange(const Node& node, NodePart part, std::string_view name, std::string record,
                            Duration timeout) {
    if (!node.trouble.empty()) throw Failure(EX_UNAVAILABLE, fmt::format("node {}: {}", node.name, node.trouble));
    {
        const std::scoped_lock lock(mutex_);
        if (const auto hung = hung_.find({node.id, part}); hung != hung_.end()) throw Failure(hung->second);
    }
    try {
        if (node.is_self)
            return ControlClient(process_of(part), socket_of(part, state_), timeout, patience_).exchange(name, record);
        // One hung process must not hold up the commands of all other nodes.
        const CallNode relayed{node.id,           part,    std::string(name),
                               std::move(record), timeout, patience_.value_or(std::chrono::seconds(5))};
        return ControlClient("milter", state_.nodes_control(), timeout + std::chrono::seconds(1), patience_)
            .exchange(CallNode::name, pack(relayed));
    } catch (const Failure& failure) {
        if (!is_silence(failure, node)) throw;
        const Failure named(failure.exit_code(),
                            node.is_self ? failure.what() : fmt::format("node {}: {}", node.name, failure.what()));
        const std::scoped_lock lock(mutex_);
        if (failure.exit_code() == EX_TEMPFAIL) hung_.emplace(std::pair(node.id, part), named);
        throw Failure(named);
    }
}

std::vector<SilentNode> Nodes::sync(const SyncNode& request) {
    constexpr Duration timeout = std::chrono::seconds(5);
    const std::vector<Node> rest = others();
    if (rest.empty()) return {};
    std::vector<SilentNode> silent = ask(std::array{self()}, NodePart::nodes, request, timeout).silent;
    if (silent.empty()) return ask(rest, NodePart::nodes, SyncNode(), timeout).silent;
    const Failure own = std::exchange(silent, {}).front().failure;
    for (const Node& node : rest) silent.push_back({node, own});
    return silent;
}

}  // namespace mailweir
