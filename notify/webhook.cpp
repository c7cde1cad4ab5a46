#include "notify/webhook.hpp"

#include <set>

#include <fmt/format.h>

#include "common/base/keyed_hash.hpp"
#include "common/base/losses.hpp"
#include "spool/spool_name.hpp"

namespace mailweir {

Webhook::Webhook(Path directory, Log log) : directory_(std::move(directory)), log_(std::move(log)) {
    make_directory(directory_);
    loop_.start();
}

Webhook::~Webhook() {
    stopping_ = true;
    loop_.stop();
}

void Webhook::configure(std::string url, std::string secret) {
    loop_.post([this, url = std::move(url), secret = std::move(secret)] {
        url_ = url;
        secret_ = secret;
        post_waiting();
    });
}

void Webhook::queue(std::string_view json) {
    replace_file(directory_ / (message_id_at(system_now()) + ".v1.json"), json);
    loop_.post([this] {
        if (!breaker_.is_down()) post_waiting();
    });
}

void Webhook::post_waiting() {
    constexpr std::string_view not_posted = "the webhook does not take its notices";
    const std::string too_old = message_id_at(system_now() - std::chrono::days(1));
    const std::set<Path> files(std::filesystem::directory_iterator(directory_), {});
    for (const Path& file : files) {
        if (file.filename() < too_old) {
            log_.warning("notice_dropped",
                         {{"file", file.native()}, {"reason", "the webhook has not taken it in a day"}});
            note_loss("a notice was dropped", "the webhook has not taken it in a day");
            std::filesystem::remove(file);
            continue;
        }
        if (url_.empty() || file.extension() != ".json") continue;
        std::string trouble = post(file);
        const TimePoint now = system_now();
        if (!trouble.empty()) {
            begin_loss(not_posted, trouble);
            breaker_.failed(std::move(trouble), now);
            return loop_.set_alarm(breaker_.next_try() - now, [this] { post_waiting(); });
        }
        breaker_.succeeded(now);
    }
    // No notice is left to try it with, so the next one is posted at once.
    breaker_.forget();
    end_loss(not_posted);
}

void Webhook::log_change(const Availability& webhook) const {
    if (webhook.is_up())
        log_.info("webhook_up");
    else if (!stopping_)
        log_.warning("webhook_down", {{"reason", webhook.trouble}});
}

std::string Webhook::post(const Path& file) {
    try {
        HttpRequest request{"POST", url_, {"Content-Type: application/json"}, read_file(file)};
        if (!secret_.empty()) {
            const std::string time = std::to_string(std::chrono::system_clock::to_time_t(system_now()));
            request.headers.push_back("X-Mailweir-Timestamp: " + time);
            request.headers.push_back("X-Mailweir-Signature: sha256=" +
                                      hmac_sha256(secret_, time + '.' + request.body));
        }
        const HttpReply reply = http_.perform(request);
        // These are about this notice, which must not hold up the others.
        const bool is_unacceptable = reply.status == 400 || reply.status == 413 || reply.status == 422;
        const std::string answer = fmt::format("the webhook answers with status {}", reply.status);
        if (!reply.is_success() && !is_unacceptable) return answer;
        if (is_unacceptable) {
            log_.warning("notice_dropped", {{"file", file.native()}, {"reason", answer}});
            note_loss("a notice was dropped", answer);
        }
        std::filesystem::remove(file);
        return "";
    } catch (const std::runtime_error& error) {
        return error.what();
    }
}

}  // namespace mailweir
