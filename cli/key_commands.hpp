// The commands on keys and their limits, carried out by the milter. Errors are Failure.
#pragma once

#include <string>
#include <vector>

#include "common/control/client.hpp"
#include "common/storage/state_dir.hpp"
#include "limiter/service/key_requests.hpp"

namespace mailweir {

// From "count=500", "size=1G" and "recipients=unlimited". Those that are not named are 0.
Amounts parse_limits(const std::vector<std::string>& settings);

class KeyCommands {
public:
    KeyCommands(const StateDir& state, bool json);

    void usage(const std::string& key);
    void top(const std::string& rule, std::size_t keys);
    void explain(const Message& message);
    void order(const Order& request);
    void list(Directive::Kind kind);

private:
    void warn_if_store_is_down(std::string_view effect);
    void wait_for_queue();

    ControlClient milter_;
    ControlClient sidecar_;
    bool json_;
};

}  // namespace mailweir
