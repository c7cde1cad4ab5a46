// These templates make typed calls over a control socket: call() on the client's side, and handle() on the server's. A
// request is a struct, described with BOOST_DESCRIBE_STRUCT, that has a `name` on the wire and a `Reply` type.
#pragma once

#include "common/control/client.hpp"
#include "common/control/server.hpp"
#include "common/storage/record.hpp"

namespace mailweir {

template <class Request>
typename Request::Reply call(ControlPeer& peer, const Request& request) {
    return unpack<typename Request::Reply>(peer.exchange(Request::name, pack(request)));
}

// A request is read strictly: a member that was skipped might have narrowed what the request acts on.
template <class Request>
Request unpack_request(std::string_view record) {
    try {
        return unpack<Request>(record, Reading::strict);
    } catch (const BadValue& error) {
        refuse_request(error.what());
    }
}

template <class Request>
void handle(ControlHandlers& handlers, std::function<typename Request::Reply(const Request&)> answer) {
    handlers.emplace(Request::name, [answer = std::move(answer)](std::string_view record) {
        return pack(answer(unpack_request<Request>(record)));
    });
}

}  // namespace mailweir
