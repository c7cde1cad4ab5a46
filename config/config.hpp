// read_config() reads and checks the whole config file, with the files that it names. Errors are thrown as Failure with
// EX_CONFIG, and name the file and the line.
#pragma once

#include "common/storage/state_dir.hpp"
#include "config/sections/web_settings.hpp"
#include "delayq/model/settings.hpp"
#include "limiter/rules/rule.hpp"
#include "limiter/store/store_settings.hpp"
#include "milter/protocol/listener.hpp"
#include "milter/session/status.hpp"
#include "notify/notifier.hpp"
#include "providers/dns/settings.hpp"
#include "providers/feedback/settings.hpp"
#include "sources/settings.hpp"

namespace mailweir {

struct Config {
    StateDir state;
    ListenerSettings listener;
    StoreSettings store;
    QueueSettings queue;
    Rules rules;
    NotifySettings notify;
    LogSettings log;
    std::optional<Endpoint> metrics;
    StatusThresholds status;
    std::string hostname;
    std::vector<SourceSettings> sources;  // `rules` have nothing of them yet
    DnsSettings dns;
    std::optional<FeedbackSettings> feedback;
    std::optional<WebSettings> web;
};

Config read_config(const Path& file);

// Reads and checks only state_dir, [milter] and [[relay]], which tell what in an MTA's config belongs to mailweir. So
// mailweir can be taken out of the MTA while other keys in the file are wrong.
Config read_mta_wiring(const Path& file);

// Reads a config that is in no file, and names none.
Config config_from_text(std::string_view toml);

// Checks only state_dir, so that held mail can be managed while other keys in the file are wrong.
StateDir read_state_dir(const Path& file);

}  // namespace mailweir
