// The requests that the NodeService takes on its control socket.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <boost/describe.hpp>

#include "common/storage/state_dir.hpp"

namespace mailweir {

struct Node {
    std::string id;
    std::string name;  // its `hostname`, with the start of its ID if another node has that too
    bool is_self = false;
    bool shares_queue = false;
    std::optional<TimePoint> last_heard;
    std::string trouble;  // why it cannot be asked now
};
BOOST_DESCRIBE_STRUCT(Node, (), (id, name, is_self, shares_queue, last_heard, trouble))

// What can be asked on a node. `nodes` is the NodeService, which runs in the milter's process.
enum class NodePart : std::uint8_t { milter, delayq, nodes };
BOOST_DESCRIBE_ENUM(NodePart, milter, delayq, nodes)

inline Path socket_of(NodePart part, const StateDir& state) {
    if (part == NodePart::nodes) return state.nodes_control();
    return part == NodePart::milter ? state.milter_control() : state.delayq_control();
}

inline const char* process_of(NodePart part) {
    return part == NodePart::delayq ? "delayq" : "milter";
}

struct AskNodes {
    static constexpr std::string_view name = "nodes";
    using Reply = std::vector<Node>;  // by name
};
BOOST_DESCRIBE_STRUCT(AskNodes, (), ())

// Passes a control request on to another node. The reply is that node's own, as it is.
struct CallNode {
    static constexpr std::string_view name = "call_node";
    std::string node;  // its ID
    NodePart part = NodePart::milter;
    std::string request;
    std::string record;
    Duration timeout{};
    std::optional<Duration> patience;  // as for ControlClient
};
BOOST_DESCRIBE_STRUCT(CallNode, (), (node, part, request, record, timeout, patience))

// Has the node exchange its roster and its credentials with Redis now, after forgetting a node if one is given.
struct SyncNode {
    static constexpr std::string_view name = "sync_node";
    using Reply = bool;
    std::string forget;  // an ID
};
BOOST_DESCRIBE_STRUCT(SyncNode, (), (forget))

}  // namespace mailweir
