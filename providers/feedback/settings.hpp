// FeedbackSettings are [feedback] of the config. The defaults here are the documented ones.
#pragma once

#include "common/base/file.hpp"
#include "maillog/reply_table.hpp"

namespace mailweir {

struct FeedbackSettings {
    Path file;  // empty for the journal
    Duration quiet_after = std::chrono::minutes(10);
    maillog::ReplyTable replies;
    bool reads_reports = false;

    [[nodiscard]] std::string log() const { return file.empty() ? "journal" : file.native(); }
    bool operator==(const FeedbackSettings&) const = default;
};

}  // namespace mailweir
