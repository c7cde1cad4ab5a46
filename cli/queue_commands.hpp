// `mailweir queue ...`, carried out by the sidecar. Errors are Failure.
#pragma once

#include "common/control/client.hpp"
#include "common/storage/state_dir.hpp"
#include "delayq/protocol/requests.hpp"

namespace mailweir {

struct ActionOptions {
    bool all = false;
    bool dry_run = false;
    bool yes = false;
};

class QueueCommands {
public:
    QueueCommands(const StateDir& state, bool json);

    void list(const Selection& selection, bool by_key);
    void show(const std::string& id, bool raw);
    // Release, delete, bounce or hold.
    void act(QueueAction verb, const Selection& selection, ActionOptions options);
    void flush();
    void set_paused(bool paused);

private:
    struct Tally {
        std::uint64_t messages = 0;
        Bytes size = 0;
        std::string last_id;
        std::set<std::string> keys;
        bool paused = false;
    };
    // Without a label it shows no progress, which would disturb what `visit` prints.
    Tally each_message(QueueCommand request, std::string_view progress_label,
                       const std::function<void(const Listing&)>& visit);
    void carry_out(const QueueCommand& request, bool dry_run);

    ControlClient sidecar_;
    bool json_;
    std::set<std::string> warned_;
};

}  // namespace mailweir
