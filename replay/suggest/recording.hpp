// A Recording keeps the mail of logs in a nameless temporary file, so that it can be replayed several times though the
// logs may be a pipe.
#pragma once

#include <fcntl.h>

#include <functional>
#include <vector>

#include "common/base/file.hpp"
#include "common/storage/record.hpp"
#include "limiter/model/message.hpp"
#include "replay/run/read_logs.hpp"

namespace mailweir::replay {

struct Recorded {
    Message message;
    TimePoint arrived;
};
BOOST_DESCRIBE_STRUCT(Recorded, (), (message, arrived))

class Recording {
public:
    void add(const Message& message, TimePoint arrived) {
        constexpr std::size_t messages_in_block = 1000;
        keep_earliest(first_, last_ = arrived);
        latest_.push_back({message, arrived});
        if (latest_.size() < messages_in_block) return;
        const std::string block = pack(std::exchange(latest_, {}));
        file_.write(block);
        lengths_.push_back(block.size());
    }

    [[nodiscard]] Duration span() const { return last_ - first_.value_or(last_); }

    // `step` says in the reports of progress what the mail is played for.
    void play(std::string_view step, const OnProgress& on_progress,
              const std::function<void(const Message&, TimePoint arrived)>& take) const {
        std::uint64_t offset = 0;
        for (std::size_t block = 0; block < lengths_.size(); offset += lengths_[block++]) {
            const auto mail = unpack<std::vector<Recorded>>(file_.read_at(offset, lengths_[block]));
            on_progress({.share_read = static_cast<double>(block) / static_cast<double>(lengths_.size()),
                         .reached = mail.front().arrived,
                         .step = step});
            for (const auto& [message, arrived] : mail) take(message, arrived);
        }
        for (const auto& [message, arrived] : latest_) take(message, arrived);
    }

private:
    File file_{std::filesystem::temp_directory_path(), O_RDWR | O_TMPFILE};
    std::vector<std::size_t> lengths_;
    std::vector<Recorded> latest_;
    std::optional<TimePoint> first_;
    TimePoint last_;
};

}  // namespace mailweir::replay
