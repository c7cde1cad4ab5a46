#include "providers/feedback/feedback_file.hpp"

#include <algorithm>

#include "common/base/log.hpp"
#include "common/base/losses.hpp"
#include "common/mail/address.hpp"
#include "common/storage/record.hpp"
#include "providers/feedback/log_follower.hpp"

namespace mailweir {
namespace {

Database open_feedback(const Path& path) {
    const std::vector<std::string> formats{
        "CREATE TABLE place (log BLOB NOT NULL, place BLOB NOT NULL);"
        "CREATE TABLE mail (queue_id BLOB PRIMARY KEY, expires INTEGER NOT NULL, record BLOB NOT NULL);"
        "CREATE INDEX mail_by_expiry ON mail (expires);"
        "CREATE TABLE providers (name BLOB PRIMARY KEY, record BLOB NOT NULL);",
        "CREATE TABLE delivered (message_id BLOB NOT NULL, recipient BLOB NOT NULL, at INTEGER NOT NULL,"
        "  record BLOB NOT NULL, UNIQUE (message_id, recipient));"
        "CREATE INDEX delivered_by_time ON delivered (at);"};
    try {
        return {path, Database::Sync::on_checkpoint, formats};
    } catch (const DamagedDatabase& damage) {
        if (damage.file.empty()) throw;  // it is of a later format
        Log("milter").warning("feedback_gap", {{"reason", damage.what()}});
        note_loss(uncounted_bounces, damage.what());
        for (const char* suffix : {"", "-wal"}) std::filesystem::remove(path.native() + suffix);
        return {path, Database::Sync::on_checkpoint, formats};
    }
}

}  // namespace

FeedbackFile::FeedbackFile(const Path& path) : database_(open_feedback(path)) {
    for (Rows rows = database_.query("SELECT name, record FROM providers"); rows.next();)
        providers_.emplace(rows.text(0), unpack<ProviderOutcomes>(rows.text(1)));
}

void FeedbackFile::transact(const std::function<void()>& work) {
    database_.transact([&] {
        work();
        for (const std::string& name : std::exchange(changed_, {})) {
            if (const auto found = providers_.find(name); found != providers_.end())
                database_.run("REPLACE INTO providers VALUES (?, ?)", name, pack(found->second));
            else
                database_.run("DELETE FROM providers WHERE name = ?", name);
        }
    });
}

std::optional<std::string> FeedbackFile::place_in(const std::string& log) {
    Rows row = database_.query("SELECT place FROM place WHERE log = ?", log);
    return row.next() ? std::optional(row.text(0)) : std::nullopt;
}

void FeedbackFile::set_place(const std::string& log, const std::string& place) {
    database_.run("REPLACE INTO place (rowid, log, place) VALUES (1, ?, ?)", log, place);
}

std::optional<QueuedMail> FeedbackFile::mail(const std::string& queue_id) {
    Rows row = database_.query("SELECT record FROM mail WHERE queue_id = ?", queue_id);
    return row.next() ? std::optional(unpack<QueuedMail>(row.text(0))) : std::nullopt;
}

void FeedbackFile::put(const std::string& queue_id, const QueuedMail& mail, TimePoint now) {
    const auto is_done = [&](const auto& named) { return mail.done.contains(named.second); };
    const Duration kept =
        std::ranges::all_of(mail.recipients, is_done) ? Duration(std::chrono::minutes(1)) : std::chrono::days(10);
    database_.run("REPLACE INTO mail VALUES (?, ?, ?)", queue_id, now + kept, pack(mail));
}

void FeedbackFile::drop_expired(TimePoint now) {
    database_.run("DELETE FROM mail WHERE expires < ?", now);
    database_.run(
        "DELETE FROM mail WHERE rowid IN (SELECT rowid FROM mail ORDER BY rowid DESC LIMIT -1 OFFSET 1000000)");
    database_.run("DELETE FROM delivered WHERE at < ?", now - std::chrono::days(14));
    database_.run("DELETE FROM delivered WHERE rowid <= (SELECT max(rowid) FROM delivered) - 1000000");
}

std::optional<DeliveredMail> FeedbackFile::delivered(const std::string& message_id,
                                                     const std::optional<std::string>& recipient) {
    Rows row = recipient
                   ? database_.query("SELECT record FROM delivered WHERE message_id = ? AND recipient = ?", message_id,
                                     *recipient)
                   : database_.query("SELECT record FROM delivered WHERE message_id = ? ORDER BY recipient LIMIT 1",
                                     message_id);
    return row.next() ? std::optional(unpack<DeliveredMail>(row.text(0))) : std::nullopt;
}

bool FeedbackFile::has_several_recipients(const std::string& message_id) {
    return database_.query("SELECT 1 FROM delivered WHERE message_id = ? LIMIT 1 OFFSET 1", message_id).next();
}

void FeedbackFile::put_delivered(const std::string& message_id, const DeliveredMail& mail, bool replaces) {
    const std::string recipient = normal_address(mail.message.recipients.at(0), "");
    if (replaces)
        database_.run("UPDATE delivered SET record = ? WHERE message_id = ? AND recipient = ?", pack(mail), message_id,
                      recipient);
    else
        database_.run("INSERT OR IGNORE INTO delivered VALUES (?, ?, ?, ?)", message_id, recipient, mail.at,
                      pack(mail));
}

bool FeedbackFile::has_delivered(const std::string& provider) const {
    const auto found = providers_.find(provider);
    return found != providers_.end() && found->second.counts.sent > 0;
}

ProviderOutcomes& FeedbackFile::provider_to_change(const std::string& name, TimePoint now) {
    constexpr std::size_t max_providers = 1000;
    if (providers_.size() >= max_providers && !providers_.contains(name)) {
        const auto weight = [&](const auto& named) {
            const ProviderOutcomes& provider = named.second;
            return std::tuple(provider.last_seen > now - std::chrono::days(30), provider.counts.attempts(),
                              provider.last_seen);
        };
        changed_.insert(providers_.extract(std::ranges::min_element(providers_, {}, weight)).key());
    }
    changed_.insert(name);
    ProviderOutcomes& provider =
        providers_.try_emplace(name, ProviderOutcomes{.provider = name, .since = now}).first->second;
    provider.last_seen = now;
    return provider;
}

std::vector<ProviderOutcomes> FeedbackFile::providers() const {
    std::vector<ProviderOutcomes> all;
    all.reserve(providers_.size());
    for (const auto& [name, provider] : providers_) all.push_back(provider);
    std::ranges::stable_sort(all, std::greater(),
                             [](const ProviderOutcomes& provider) { return provider.counts.attempts(); });
    return all;
}

}  // namespace mailweir
