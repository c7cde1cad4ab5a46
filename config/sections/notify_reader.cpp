#include "config/sections/notify_reader.hpp"

#include <sysexits.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "common/net/http.hpp"
#include "config/keys.hpp"

namespace mailweir {

namespace {

std::string read_mailbox(const Value& value) {
    std::string text = value.text();
    if (!is_plain_address(text))
        value.fail(in_quotes(text) + R"( is not one plain address, such as "postmaster@example.org")");
    return text;
}

void read_templates(const Value& value, Templates& templates) {
    const Path folder = value.path_from(value.text());
    std::error_code error;
    for (const Path& file : std::set<Path>(std::filesystem::directory_iterator(folder, error), {})) {
        // Editors leave backups and hidden files.
        if (lower_case(file.extension().native()) != ".txt" || file.filename().native().starts_with('.')) continue;
        const auto known = templates.find(lower_case(file.stem().native()));
        if (known == templates.end())
            value.fail(
                fmt::format("{} is none of {}.txt", file.native(), fmt::join(std::views::keys(templates), ".txt, ")));
        const std::string text = value.with_location([&] { return read_text_file(file); });
        try {
            known->second = Template(text);
        } catch (const BadValue& wrong) {
            throw Failure(EX_CONFIG, fmt::format("{}: {}", file.native(), wrong.what()));
        }
    }
    if (error) value.fail(fmt::format("cannot read the folder {}: {}", folder.native(), error.message()));
}

FreezeProgramSettings read_freeze_programs(const Table& table, std::vector<Rule>& rules) {
    FreezeProgramSettings settings;
    if (const auto value = table["on_freeze_timeout"])
        settings.timeout = value->duration(std::chrono::seconds(1), std::chrono::hours(1));
    if (const auto value = table["on_freeze"]) {
        const std::vector<std::string> program = read_program(*value);
        if (std::ranges::none_of(rules, &Rule::freezes)) value->fail("no rule has freeze_after or freeze_backlog");
        for (Rule& rule : rules)
            if (rule.freezes() && rule.on_freeze.empty()) rule.on_freeze = program;
    }
    for (const Rule& rule : rules)
        if (!rule.on_freeze.empty()) settings.by_rule[rule.name] = rule.on_freeze;
    return settings;
}

}  // namespace

std::vector<std::string> read_program(const Value& value) {
    std::vector<std::string> words;
    for (const Value& word : value.list()) words.push_back(word.text());
    if (words.empty() || !words.front().starts_with('/'))
        value.fail(R"(it must be a program's full path and its arguments, such as ["/usr/local/bin/lock-account"])");
    std::error_code ignored;
    if (::access(words.front().c_str(), X_OK) != 0 || !std::filesystem::is_regular_file(words.front(), ignored))
        value.fail(fmt::format("{} is not a program that this user can run{}", in_quotes(words.front()),
                               words.front().find(' ') == std::string::npos
                                   ? ""
                                   : "; there is no shell, so give each argument an item of its own"));
    return words;
}

NotifySettings read_notify(const Table& file, std::vector<Rule>& rules) {
    const Table table = file.table("notify", keys_of("notify"));
    NotifySettings settings;
    if (const auto list = table["to"])
        std::ranges::transform(list->list(), std::back_inserter(settings.to), read_mailbox);
    if (const auto value = table["from"]) settings.from = read_mailbox(*value);
    if (const auto value = table["interval"])
        settings.interval = value->duration(std::chrono::seconds(1), std::chrono::days(366));
    if (const auto value = table["max_per_interval"]) settings.max_per_interval = value->number(1, UINT32_MAX);
    if (const auto value = table["templates"]) read_templates(*value, settings.templates);
    if (const auto value = table["webhook"]) {
        settings.webhook = value->text();
        value->with_location([&] { check_http_url(settings.webhook); });
    }
    if (const auto value = table["webhook_secret_file"]) {
        if (settings.webhook.empty()) value->fail("there is no webhook to sign");
        settings.webhook_secret = value->secret_in_file();
    }
    if (const auto value = table["report"]) {
        if (settings.to.empty() && settings.webhook.empty()) value->fail("nobody would get it: set to or webhook");
        settings.report = value->duration(std::chrono::seconds(1), std::chrono::days(366));
    }
    settings.on_freeze = read_freeze_programs(table, rules);
    return settings;
}

}  // namespace mailweir
