#include "mta/helper/mta_helper.hpp"

#include <iostream>

#include "common/control/call.hpp"
#include "common/control/frame.hpp"
#include "mta/base/which_mta.hpp"
#include "mta/helper/queue_commands.hpp"

namespace mailweir {
namespace {

ChangeMtaQueue read_request() {
    constexpr std::size_t max_length = 32U << 20U;
    std::string length(sizeof(FrameLength), '\0');
    std::cin.read(length.data(), std::ssize(length));
    FrameLength bytes{};
    std::ranges::copy(length, bytes.begin());
    if (!std::cin || length_of(bytes) > max_length) throw Failure(EX_PROTOCOL, "the request is missing or too long");
    std::string request(length_of(bytes), '\0');
    std::cin.read(request.data(), std::ssize(request));
    const std::string lead = request_frame(ChangeMtaQueue::name, "").substr(sizeof(FrameLength));
    if (!std::cin || !request.starts_with(lead)) refuse_request("the MTA helper does not know it");
    return unpack_request<ChangeMtaQueue>(request.substr(lead.size()));
}

MtaQueue carry_out(const ChangeMtaQueue& request, QueueCommands& mta) {
    MtaQueue queue = mta.list();
    std::vector<std::string> ids;
    for (const std::string& id : request.queue_ids)
        if (const auto item = queue.find(id);
            item != queue.end() && item->second.is_held != (request.verb == ChangeMtaQueue::Verb::hold))
            ids.push_back(item->first);
    if (!ids.empty()) {
        mta.change(request.verb, ids);
        queue = mta.list();
    }
    std::vector<std::string> to_trace;
    std::ranges::copy_if(request.ids_to_trace, std::back_inserter(to_trace),
                         [&](const std::string& id) { return queue.contains(id); });
    mta.add_earlier_ids(to_trace, queue);
    return queue;
}

}  // namespace

void answer_as_mta_helper(const Path& mta_config) {
    std::string reply(1, EX_OK);
    try {
        const WhichMta mta(mta_config);
        reply += pack(carry_out(read_request(),
                                *(mta.is_sendmail ? sendmail_commands(mta.config) : postfix_commands(mta.config))));
    } catch (const Failure& failure) {
        reply = static_cast<char>(failure.exit_code()) + std::string(failure.what());
    } catch (const std::exception& error) {
        reply = static_cast<char>(EX_UNAVAILABLE) + std::string(error.what());
    }
    std::cout << framed(reply) << std::flush;
}

}  // namespace mailweir
