// Requests to a counter store, in few words.
#pragma once

#include "limiter/model/limits.hpp"
#include "tests/unit/support/stores.hpp"

namespace mailweir::test {

using Role = Claim::Role;

inline Claim claim(const std::string& key, Metric metric, std::uint64_t limit, Role role = Role::refusing) {
    Claim made{.counter = {"rule", key}, .window = {60s, 1s}, .role = role};
    made.limits[metric] = limit;
    return made;
}

// One message, with all its recipients under all the claims.
inline StoreRequest message(std::vector<Claim> claims, std::uint32_t recipients = 1, Bytes size = 100) {
    StoreRequest request{.size = size, .claims = std::move(claims), .groups = {{recipients}}};
    for (std::uint32_t i = 0; i < request.claims.size(); ++i) {
        if (request.claims[i].role == Role::refusing)
            request.claims[i].recipients = recipients;
        else
            request.groups[0].claims.push_back(i);
    }
    return request;
}

inline StoreRequest arriving(StoreRequest request, TimePoint at) {
    request.arrived = at;
    return request;
}

inline std::uint32_t passed(CounterStore& store, const StoreRequest& request) {
    return store.apply(request).groups[0].passed;
}

inline StoreOutcome::OfClaim look(CounterStore& store, const Claim& at) {
    return store.apply({.claims = {at}, .charge = false}).claims[0];
}

inline Duration wait_of(const StoreOutcome& outcome) {
    return outcome.claims[0].shortfall.value_or(Shortfall{.wait = -1s}).wait;
}

}  // namespace mailweir::test
