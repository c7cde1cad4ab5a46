#include "delayq/delivery/relay_connection.hpp"

#include <boost/asio/this_coro.hpp>

#include "common/base/failure.hpp"

namespace mailweir {
namespace {

// An smtpd keeps its settings and tables for as long as its client stays, and a missing twin may have been added since.
constexpr Duration max_twin_reuse = std::chrono::seconds(5);

Task<std::unique_ptr<SmtpClient>> open_client(Relay relay) {
    const auto executor = co_await boost::asio::this_coro::executor;
    auto client = std::make_unique<SmtpClient>(executor, std::move(relay));
    co_await client->open();
    co_return client;
}

}  // namespace

std::vector<std::string> twins_for(const Relay& relay, const Delivery& delivery) {
    const std::string& service = delivery.entry.envelope.way_in.service;
    if (service.empty() || delivery.standing.returning || !relay.address.is_unix()) return {};
    std::string twin = twin_name(relay.address.path.filename().native(), service);
    if (!delivery.entry.has_blind_copies) return {std::move(twin)};
    return {twin + std::string(later_parts_suffix), twin};
}

Task<void> RelayConnection::open(Relay relay) {
    opened_ = std::chrono::steady_clock::now();
    chosen_ = twins_.size();
    co_await open_first_twin(relay, twins_.size());
    if (!client_) client_ = co_await open_client(relay);
    // While Postfix starts, some of its sockets are there before others. It greets on none until all are, so only now
    // is a better twin known to be absent.
    try {
        co_await open_first_twin(relay, chosen_);
    } catch (...) {
        client_.reset();
        throw;
    }
}

Task<void> RelayConnection::open_first_twin(const Relay& relay, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
        Relay twin = relay;
        twin.address.path.replace_filename(twins_[i]);
        try {
            client_ = co_await open_client(std::move(twin));
            chosen_ = i;
            co_return;
        } catch (const NobodyListens&) {
            continue;
        }
    }
}

bool RelayConnection::is_reusable() const {
    return is_open() && client_->is_reusable() &&
           (twins_.empty() || std::chrono::steady_clock::now() < opened_ + max_twin_reuse);
}

}  // namespace mailweir
