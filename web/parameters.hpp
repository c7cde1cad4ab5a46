// GivenArguments are what a request to the API gives: in its path, in its query and in the JSON object of its body
// alike. An array is an argument that is repeated, and an object's members become "NAME=VALUE". Errors are thrown as
// BadValue.
#pragma once

#include <map>

#include "common/base/argument.hpp"
#include "common/net/http_server.hpp"

namespace mailweir {

using ValuesByName = std::map<std::string, ArgumentValues>;

class GivenArguments {
public:
    // It checks all values. A name that is not allowed is an error, since a misspelt selector must not come to mean
    // "all".
    GivenArguments(const IncomingRequest& request, const std::vector<Argument>& allowed, ValuesByName in_path = {});

    // Returns the first value, if the argument is given or has a usual one.
    template <class Value = std::string>
    [[nodiscard]] std::optional<Value> find(const std::string& name) const {
        std::optional<Value> value;
        if (const auto found = values_.find(name); found != values_.end()) read_argument(found->second, value);
        return value;
    }
    [[nodiscard]] std::string text(const std::string& name) const { return find(name).value_or(""); }
    [[nodiscard]] bool flag(const std::string& name) const { return find<bool>(name).value_or(false); }
    [[nodiscard]] std::uint64_t number(const std::string& name) const { return find<std::uint64_t>(name).value_or(0); }

    // Returns the request, with each of the parameters that is given filled in.
    template <class Request, class List>
    [[nodiscard]] Request read(const List& parameters, Request request = {}) const {
        for (const Parameter<Request>& parameter : parameters)
            if (const auto found = values_.find(parameter.argument.name); found != values_.end())
                parameter.set(request, found->second);
        return request;
    }

private:
    void read_body(const IncomingRequest& request, const std::vector<Argument>& allowed);

    ValuesByName values_;  // none is empty
};

}  // namespace mailweir
