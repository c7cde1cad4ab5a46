#include "notify/freeze_programs.hpp"

#include <set>

#include <nlohmann/json.hpp>

#include "common/base/timed_program.hpp"
#include "spool/spool_name.hpp"

namespace mailweir {

FreezePrograms::FreezePrograms(Path directory, Log log) : directory_(std::move(directory)), log_(std::move(log)) {
    make_directory(directory_);
    loop_.start();
}

FreezePrograms::~FreezePrograms() {
    stopping_ = true;
    loop_.stop();
}

void FreezePrograms::configure(FreezeProgramSettings settings) {
    loop_.post([this, settings = std::move(settings)] {
        settings_ = settings;
        run_waiting();
    });
    const std::scoped_lock lock(mutex_);
    status_.trouble.clear();
}

void FreezePrograms::queue(std::string_view json) {
    replace_file(directory_ / (message_id_at(system_now()) + ".v1.json"), json);
    loop_.post([this] { run_waiting(); });
}

FreezeProgramStatus FreezePrograms::status() const {
    const std::scoped_lock lock(mutex_);
    return status_;
}

void FreezePrograms::run_waiting() {
    for (const Path& file : std::set<Path>(std::filesystem::directory_iterator(directory_), {})) {
        if (file.extension() != ".json") continue;
        run(read_file(file));
        if (stopping_) return;
        std::filesystem::remove(file);
    }
}

void FreezePrograms::run(const std::string& json) {
    const auto event = nlohmann::json::parse(json, nullptr, false);
    const std::string rule = event.is_object() ? event.value("rule", "") : "";
    const auto command = settings_.by_rule.find(rule);
    if (command == settings_.by_rule.end())
        return log_.warning("on_freeze_failed", {{"rule", rule}, {"reason", "the rule has no on_freeze any more"}});

    const std::string trouble = run_timed(command->second, json + '\n', settings_.timeout, stopping_);
    if (stopping_) return;
    {
        const std::scoped_lock lock(mutex_);
        ++status_.runs;
        if (!trouble.empty()) ++status_.failures;
        status_.trouble =
            trouble.empty() ? "" : command->second.front() + " for " + event.value("key", "") + ": " + trouble;
    }
    log_.write(
        trouble.empty() ? LogLevel::info : LogLevel::error, trouble.empty() ? "on_freeze" : "on_freeze_failed",
        {{"rule", rule}, {"key", event.value("key", "")}, {"program", command->second.front()}, {"reason", trouble}});
}

}  // namespace mailweir
