#include "common/base/json.hpp"

namespace mailweir {

std::string json_text(const Json& value) {
    return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

Json nullable(Json schema) {
    if (!schema.contains("type")) return {{"anyOf", Json::array({std::move(schema), {{"type", "null"}}})}};
    schema["type"] = Json::array({schema["type"], "null"});
    return schema;
}

JsonFields::JsonFields(Json* components) : components_(components) {
    // An object that grows copies its members, with all that they contain.
    constexpr std::size_t most_fields = 24;
    fields_.get_ref<Json::object_t&>().reserve(most_fields);
}

Json JsonFields::take() {
    if (components_ == nullptr) return std::move(fields_);
    Json schema{{"type", "object"}, {"properties", std::move(fields_)}, {"required", required_}};
    if (name_ == nullptr) return schema;
    (*components_)[name_] = std::move(schema);
    return {{"$ref", std::string("#/components/schemas/") + name_}};
}

}  // namespace mailweir
