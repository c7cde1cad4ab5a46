// QueueCommands are an MTA's own commands on its queue, as the MTA helper runs them. Errors are thrown as Failure.
#pragma once

#include <memory>
#include <span>

#include "common/base/file.hpp"
#include "delayq/protocol/mta_queue.hpp"

namespace mailweir {

class QueueCommands {
public:
    QueueCommands() = default;
    QueueCommands(const QueueCommands&) = delete;
    QueueCommands& operator=(const QueueCommands&) = delete;
    virtual ~QueueCommands() = default;

    virtual MtaQueue list() = 0;
    // The IDs are from the last list(). A message that is gone or locked meanwhile is passed over.
    virtual void change(ChangeMtaQueue::Verb verb, const std::vector<std::string>& ids) = 0;
    // Fills in the earlier IDs of these messages of the queue. One that is gone meanwhile is passed over.
    virtual void add_earlier_ids(std::span<const std::string> ids, MtaQueue& queue) = 0;
};

std::unique_ptr<QueueCommands> postfix_commands(Path config_folder);
std::unique_ptr<QueueCommands> sendmail_commands(Path cf_file);

}  // namespace mailweir
