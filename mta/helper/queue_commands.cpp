#include "mta/helper/queue_commands.hpp"

#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "mta/base/program.hpp"

namespace mailweir {
namespace {

using Verb = ChangeMtaQueue::Verb;

constexpr std::size_t ids_in_command = 1000;

// Returns the queue IDs in what `postcat -eh` prints of one message: the one that a content filter has handed on by
// XFORWARD, and those of its newest Received headers. A filter and its way back add a header each.
std::vector<std::string> queue_ids_in(std::span<const std::string_view> lines) {
    constexpr std::string_view forwarded = "named_attribute: log_ident=";
    constexpr std::size_t most_hops = 4;
    std::vector<std::string> ids;
    std::size_t hops = 0;
    bool is_in_received = false;
    for (const std::string_view line : lines) {
        if (line.starts_with(forwarded)) ids.emplace_back(line.substr(forwarded.size()));
        if (line.find_first_of(" \t") != 0) is_in_received = line.starts_with("Received: ") && ++hops <= most_hops;
        const std::size_t word = std::min(line.rfind(" id "), line.rfind("\tid "));
        if (!is_in_received || word == std::string_view::npos) continue;
        const std::string_view rest = line.substr(word + 4);
        ids.emplace_back(rest.substr(0, rest.find_first_of("; ")));
    }
    std::erase_if(ids, [](const std::string& id) { return !is_word(id, ""); });
    return ids;
}

class PostfixCommands final : public QueueCommands {
public:
    explicit PostfixCommands(Path folder) : folder_(std::move(folder)) {}

    MtaQueue list() override {
        const std::string listing = output_of(command("postqueue", {"-j"}));
        MtaQueue queue;
        for (const std::string_view line : split(listing, '\n')) {
            // The addresses that follow need not be UTF-8, as a JSON parser demands.
            const std::size_t end = line.find(R"(, "message_size")");
            if (end == std::string_view::npos) continue;
            const auto item = nlohmann::json::parse(std::string(line.substr(0, end)) + '}');
            queue[item.at("queue_id")] = {TimePoint(std::chrono::seconds(item.at("arrival_time").get<std::int64_t>())),
                                          item.at("queue_name") == "hold"};
        }
        return queue;
    }

    void change(Verb verb, const std::vector<std::string>& ids) override {
        const std::map<Verb, Command> arguments{
            {Verb::hold, {"-h", "-"}}, {Verb::release, {"-H", "-"}}, {Verb::remove, {"-d", "-", "hold"}}};
        output_of(command("postsuper", arguments.at(verb)), fmt::format("{}\n", fmt::join(ids, "\n")));
    }

    void add_earlier_ids(std::span<const std::string> ids, MtaQueue& queue) override {
        while (!ids.empty()) {
            const auto batch = ids.first(std::min(ids_in_command, ids.size()));
            Command arguments{"-ehq"};
            arguments.insert(arguments.end(), batch.begin(), batch.end());
            const CommandResult result = run_program(command("postcat", arguments));
            const std::vector<std::string_view> lines = split(result.output, '\n');
            std::size_t done = 0;
            for (auto first = lines.begin(); done < batch.size(); ++done) {
                const auto last = std::find_if(first, lines.end(), [](std::string_view line) {
                    return line.starts_with("*** MESSAGE FILE END ");
                });
                if (last == lines.end()) break;
                auto& earlier = queue.at(batch[done]).earlier_ids = queue_ids_in({first, last});
                std::erase(earlier, batch[done]);
                first = std::next(last);
            }
            // postcat stops at a message that has left the queue, and names it.
            if (done < batch.size() && result.errors.find(batch[done]) == std::string::npos)
                throw Failure(EX_UNAVAILABLE, "postcat failed: " + std::string(trim(result.errors)));
            ids = ids.subspan(std::min(done + 1, batch.size()));
        }
    }

private:
    [[nodiscard]] Command command(const std::string& program, Command arguments) const {
        if (!folder_.empty()) arguments.insert(arguments.begin(), {"-c", folder_});
        arguments.insert(arguments.begin(), program);
        return arguments;
    }

    Path folder_;
};

// Sendmail calls a hold a quarantine, and renames the message's control file from qfID to hfID for it.
class SendmailCommands final : public QueueCommands {
public:
    explicit SendmailCommands(Path cf_file) : cf_file_(std::move(cf_file)) {}

    MtaQueue list() override {
        MtaQueue queue;
        add_listed(output_of(command({"-bp"})), false, queue);
        add_listed(output_of(command({"-bp", "-qQ"})), true, queue);
        return queue;
    }

    void change(Verb verb, const std::vector<std::string>& ids) override {
        if (verb == Verb::remove) {
            for (const std::string& id : ids) remove(id);
            return;
        }
        for (std::span rest(ids); !rest.empty(); rest = rest.subspan(std::min(ids_in_command, rest.size()))) {
            Command arguments = verb == Verb::hold ? Command{"-Qfrozen by mailweir"} : Command{"-qQ", "-Q"};
            for (const std::string& id : rest.first(std::min(ids_in_command, rest.size())))
                arguments.push_back("-qI" + id);
            output_of(command(arguments));
        }
    }

    // Sendmail has no content filters, and a message that it splits does not name its first ID.
    void add_earlier_ids(std::span<const std::string> /*ids*/, MtaQueue& /*queue*/) override {}

private:
    [[nodiscard]] Command command(Command arguments) const {
        arguments.insert(arguments.begin(), {"sendmail", "-C", cf_file_, "-OMaxQueueRunSize=0"});
        return arguments;
    }

    // A queue's heading is two tabs, its folder and a count in brackets. Only a message's line begins with a letter or
    // a digit, and its ID may have a mark behind it.
    void add_listed(const std::string& listing, bool is_held, MtaQueue& queue) {
        constexpr std::size_t shortest_id = 14;
        Path folder;
        for (const std::string_view line : split(listing, '\n')) {
            if (line.starts_with("\t\t/")) folder = trim(line.substr(0, line.rfind(" (")));
            std::string id(line.substr(0, line.find_first_of(" *?-")));
            if (id.ends_with('X')) id.pop_back();
            if (id.size() < shortest_id || !is_word(id, "")) continue;
            folders_[id] = folder.filename() == "df" ? folder.parent_path() : folder;
            queue[id].is_held = is_held;
        }
    }

    // Sendmail has no command for this. Each kind of file may be in a folder of its own.
    void remove(const std::string& id) const {
        const Path& folder = folders_.at(id);
        if (!std::filesystem::remove(folder / ("hf" + id)) && !std::filesystem::remove(folder / "qf" / ("hf" + id)))
            return;
        for (const Path& place : {folder, folder / "df"}) std::filesystem::remove(place / ("df" + id));
    }

    Path cf_file_;
    std::map<std::string, Path> folders_;  // by queue ID
};

}  // namespace

std::unique_ptr<QueueCommands> postfix_commands(Path config_folder) {
    return std::make_unique<PostfixCommands>(std::move(config_folder));
}

std::unique_ptr<QueueCommands> sendmail_commands(Path cf_file) {
    return std::make_unique<SendmailCommands>(std::move(cf_file));
}

}  // namespace mailweir
