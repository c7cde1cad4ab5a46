#include "monitor/status_report.hpp"

#include <thread>

namespace mailweir {
namespace {

using namespace std::chrono_literals;

constexpr Duration answer_timeout = 3s;

template <class Request>
ProcessStatus<typename Request::Reply> ask_process(Nodes& nodes, const Node& node, NodePart part,
                                                   const Request& request) {
    try {
        return {.status = nodes.call(node, part, request, answer_timeout)};
    } catch (const Failure& failure) {
        if (failure.exit_code() == EX_NOPERM) throw;
        return {.trouble = failure.what()};
    }
}

}  // namespace

// Both processes are asked at once, so that two that hang take no longer than one.
StatusReport quick_status_report(Nodes& nodes, const Node& node) {
    auto milter =
        std::async(std::launch::async, [&] { return ask_process(nodes, node, NodePart::milter, AskMilterStatus()); });
    ProcessStatus<SidecarStatus> sidecar = ask_process(nodes, node, NodePart::delayq, AskSidecarStatus{1min});
    return {milter.get(), std::move(sidecar), system_now()};
}

StatusReport fresh_status_report(Nodes& nodes, const Node& node) {
    const auto deadline = std::chrono::steady_clock::now() + answer_timeout;
    ProcessStatus<SidecarStatus> sidecar = ask_process(nodes, node, NodePart::delayq, AskSidecarStatus{0s});
    while (sidecar.status && std::ranges::any_of(sidecar.status->relays, &RelayStatus::connecting) &&
           std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(20ms);
        sidecar = ask_process(nodes, node, NodePart::delayq, AskSidecarStatus());
    }
    return {ask_process(nodes, node, NodePart::milter, AskMilterStatus()), std::move(sidecar), system_now()};
}

}  // namespace mailweir
