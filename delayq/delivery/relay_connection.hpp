// A RelayConnection is an SMTP connection to a relay, or to one of the twins whose sockets lie beside the relay's.
// spool/way_in.hpp explains twins.
#pragma once

#include <memory>

#include "common/smtp/client.hpp"
#include "delayq/delivery/delivery.hpp"

namespace mailweir {

// The twins that the delivery should use if they exist, the best first. A report uses none.
std::vector<std::string> twins_for(const Relay& relay, const Delivery& delivery);

class RelayConnection {
public:
    explicit RelayConnection(std::vector<std::string> twins = {}) : twins_(std::move(twins)) {}

    // Connects to the first of the twins that exists, or else to the relay itself. A twin that exists and fails is a
    // failure: the relay itself would skip the twin's filters. Throws StreamError.
    Task<void> open(Relay relay);

    [[nodiscard]] bool is_open() const { return client_ != nullptr; }
    [[nodiscard]] bool is_reusable() const;
    [[nodiscard]] SmtpClient& client() const { return *client_; }
    [[nodiscard]] const std::vector<std::string>& twins() const { return twins_; }
    // The one that it leads to, or "".
    [[nodiscard]] std::string twin() const { return chosen_ < twins_.size() ? twins_[chosen_] : ""; }

private:
    // Changes nothing if none of the first `count` twins exists.
    Task<void> open_first_twin(const Relay& relay, std::size_t count);

    std::vector<std::string> twins_;
    std::size_t chosen_ = 0;  // past the end for the relay itself
    std::unique_ptr<SmtpClient> client_;
    std::chrono::steady_clock::time_point opened_;
};

}  // namespace mailweir
