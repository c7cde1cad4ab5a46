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

template <class Request>
void handle(ControlHandlers& handlers, std::function<typename Request::Reply(const Request&)> answer) {
    handlers.emplace(Request::name, [answer = std::move(answer)](std::string_view record) {
        return pack(answer(unpack<Request>(record)));
    });
}

}  // namespace mailweir
