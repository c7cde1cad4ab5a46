// One line on standard error, if that is a terminal. It is wiped at the end.
#pragma once

#include "replay/logs/merged_logs.hpp"

namespace mailweir::replay {

class Progress {
public:
    explicit Progress(const MergedLogs& logs);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    void update(TimePoint reached);

private:
    const MergedLogs& logs_;
    bool on_terminal_;
    std::uint64_t next_at_line_ = 0;
};

}  // namespace mailweir::replay
