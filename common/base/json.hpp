// Each answer has one function, describe(), which lists its fields. From that list this writer makes the answer's JSON,
// for the command line, the API and the webhook alike, and its schema for docs/openapi.json. A field may be added, but
// none renamed or removed.
//
// For the schema, describe() is called with a blank answer. So it must name every field whatever the values are, and
// use add_if() for one that is not always there.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>

#include <boost/describe.hpp>
#include <boost/mp11/algorithm.hpp>
#include <nlohmann/json.hpp>

#include "common/base/time.hpp"

namespace mailweir {

using Json = nlohmann::ordered_json;

// Writes the value on one line, in ASCII so that it is harmless on a terminal. Invalid UTF-8 becomes U+FFFD.
std::string json_text(const Json& value);

class JsonFields;

template <class Value>
const Value& blank() {
    static const Value value{};
    return value;
}

// A field that has one of a few words.
struct OneOf {
    std::string_view word;
    std::vector<std::string_view> words;
};

// A number that is mostly whole.
struct Figure {
    std::uint64_t amount = 0;
    bool is_in_hundredths = false;
};

// An object that is described in place.
struct Nested {
    std::function<void(JsonFields&)> add_fields;
    std::optional<bool> is_null;  // none if it never is
};

template <class Value>
Json json_of(const Value& value);
// The schemas of named objects are added to `components`, and referred to.
template <class Value>
Json schema_of(const Value& value, Json& components);
Json nullable(Json schema);

class JsonFields {
public:
    // With `components`, it makes the schema.
    explicit JsonFields(Json* components = nullptr);

    // Names the object in the API's description. The last name counts, so an answer may extend another.
    void set_name(const char* name) { name_ = name; }

    template <class Value>
    void add(const char* name, const Value& value, std::string_view note = {}) {
        add_if(true, name, value, note);
        if (components_ != nullptr) required_.push_back(name);
    }

    template <class Value>
    void add_if(bool is_there, const char* name, const Value& value, std::string_view note = {}) {
        if (components_ != nullptr) {
            Json& schema = fields_[name] = schema_of(value, *components_);
            if (!note.empty()) schema["description"] = note;
        } else if (is_there) {
            fields_[name] = json_of(value);
        }
    }

    // A field that is left out, and not null, without a value.
    template <class Value>
    void add_if_set(const char* name, const std::optional<Value>& value, std::string_view note = {}) {
        add_if(value.has_value(), name, value.value_or(Value{}), note);
    }

    // Returns the object, or its schema.
    Json take();

private:
    Json* components_;
    Json fields_ = Json::object();
    std::vector<const char*> required_;
    const char* name_ = nullptr;
};

template <class Value>
std::optional<Value> null_unless(bool has_value, Value value) {
    return has_value ? std::optional(std::move(value)) : std::nullopt;
}

inline std::optional<std::string> null_if_empty(const std::string& text) {
    return null_unless(!text.empty(), text);
}

// An object that `add_fields` describes, given the value and the JsonFields, or null without a value.
template <class Value, class AddFields>
Nested nested_or_null(const std::optional<Value>& value, AddFields add_fields) {
    return {[&value, add_fields](JsonFields& fields) { add_fields(value ? *value : blank<Value>(), fields); }, !value};
}

inline void describe(const Nested& nested, JsonFields& fields) {
    nested.add_fields(fields);
}

template <class Value>
concept Optional = std::same_as<Value, std::optional<typename Value::value_type>>;
template <class Value>
concept Mapping = requires { typename Value::mapped_type; };

template <class Value>
Json json_of(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value> || std::convertible_to<Value, std::string_view>) {
        return value;
    } else if constexpr (std::same_as<Value, TimePoint>) {
        return rfc3339(value);
    } else if constexpr (std::is_enum_v<Value>) {
        return boost::describe::enum_to_string(value, "");
    } else if constexpr (std::same_as<Value, OneOf>) {
        return value.word;
    } else if constexpr (std::same_as<Value, Figure>) {
        return value.is_in_hundredths ? Json(static_cast<double>(value.amount) / 100) : Json(value.amount);
    } else if constexpr (Optional<Value>) {
        return value ? json_of(*value) : Json();
    } else if constexpr (Mapping<Value>) {
        Json object = Json::object();
        for (const auto& [name, item] : value) object[name] = json_of(item);
        return object;
    } else if constexpr (std::ranges::range<Value>) {
        Json list = Json::array();
        for (const auto& item : value) list.push_back(json_of(item));
        return list;
    } else {
        if constexpr (std::same_as<Value, Nested>)
            if (value.is_null == true) return {};
        JsonFields fields;
        describe(value, fields);
        return fields.take();
    }
}

template <class Value>
Json schema_of(const Value& value, Json& components) {
    if constexpr (std::integral<Value>) {
        return {{"type", std::same_as<Value, bool> ? "boolean" : "integer"}};
    } else if constexpr (std::convertible_to<Value, std::string_view>) {
        return {{"type", "string"}};
    } else if constexpr (std::same_as<Value, TimePoint>) {
        return {{"type", "string"}, {"format", "date-time"}};
    } else if constexpr (std::is_enum_v<Value>) {
        Json names = Json::array();
        boost::mp11::mp_for_each<boost::describe::describe_enumerators<Value>>(
            [&](auto one) { names.push_back(one.name); });
        return {{"enum", names}};
    } else if constexpr (std::same_as<Value, OneOf>) {
        return {{"enum", value.words}};
    } else if constexpr (std::same_as<Value, Figure> || std::floating_point<Value>) {
        return {{"type", "number"}};
    } else if constexpr (Optional<Value>) {
        return nullable(schema_of(blank<typename Value::value_type>(), components));
    } else if constexpr (Mapping<Value>) {
        return {{"type", "object"},
                {"additionalProperties", schema_of(blank<typename Value::mapped_type>(), components)}};
    } else if constexpr (std::ranges::range<Value>) {
        return {{"type", "array"}, {"items", schema_of(blank<typename Value::value_type>(), components)}};
    } else {
        JsonFields fields(&components);
        describe(value, fields);
        if constexpr (std::same_as<Value, Nested>)
            if (value.is_null.has_value()) return nullable(fields.take());
        return fields.take();
    }
}

}  // namespace mailweir
