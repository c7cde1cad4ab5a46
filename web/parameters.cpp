#include "web/parameters.hpp"

#include "common/base/failure.hpp"
#include "common/base/json.hpp"
#include "common/base/text.hpp"

namespace mailweir {
namespace {

std::string from_query(std::string_view text) {
    std::string spaced(text);
    std::ranges::replace(spaced, '+', ' ');
    return from_percent_escapes(spaced);
}

std::string plain_value(const std::string& name, const Json& value) {
    if (value.is_structured() || value.is_null()) throw BadValue(name + " has a value of the wrong type");
    return value.is_string() ? value.get<std::string>() : value.dump();
}

}  // namespace

GivenArguments::GivenArguments(const IncomingRequest& request, const std::vector<Argument>& allowed,
                               ValuesByName in_path) {
    for (const std::string_view pair : split(request.query, '&')) {
        const std::size_t equals = std::min(pair.find('='), pair.size());
        if (!pair.empty())
            values_[from_query(pair.substr(0, equals))].push_back(
                from_query(pair.substr(std::min(equals + 1, pair.size()))));
    }
    if (!request.body.empty()) read_body(request, allowed);
    for (const auto& [name, values] : values_)
        if (std::ranges::count(allowed, name, &Argument::name) == 0 || in_path.contains(name))
            throw BadValue("there is no parameter " + in_quotes(name) + " here");
    values_.merge(in_path);
    for (Argument argument : allowed) {
        argument.may_be_empty = false;
        ArgumentValues& values = values_[argument.name];
        try {
            argument.check(values);
        } catch (const BadValue& error) {
            throw BadValue(argument.name + ' ' + error.what());
        }
        if (values.empty() && argument.usual != 0) values.push_back(std::to_string(argument.usual));
        if (values.empty()) values_.erase(argument.name);
    }
}

// No other site's form can send this type.
void GivenArguments::read_body(const IncomingRequest& request, const std::vector<Argument>& allowed) {
    if (!lower_case(request.header("content-type")).starts_with("application/json"))
        throw BadValue("a body must be application/json");
    const auto is_shallow = [](int depth, Json::parse_event_t, const Json&) {
        if (depth > 2) throw BadValue("the body is nested too deeply");
        return true;
    };
    const Json body = Json::parse(request.body, is_shallow, false);
    if (!body.is_object()) throw BadValue("the body is not a JSON object");
    for (const auto& [name, value] : body.items()) {
        std::vector<std::string>& values = values_[name];
        const auto argument = std::ranges::find(allowed, name, &Argument::name);
        if (value.is_null() && argument != allowed.end() && argument->form == Argument::Form::cursor) continue;
        if (value.is_structured() && value.empty()) throw BadValue(name + " is empty");
        if (!value.is_structured())
            values.push_back(plain_value(name, value));
        else
            for (const auto& [member, item] : value.items())
                values.push_back((value.is_object() ? member + '=' : "") + plain_value(name, item));
    }
}

}  // namespace mailweir
