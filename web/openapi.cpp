#include "web/openapi.hpp"

#include "admin/access/credential_admin.hpp"
#include "admin/json/doctor_json.hpp"
#include "admin/json/replay_json.hpp"
#include "admin/keys/correspondent_admin.hpp"
#include "admin/queue/queue_admin.hpp"
#include "admin/site/site_admin.hpp"
#include "notify/notice.hpp"
#include "web/route.hpp"

namespace mailweir {
namespace {

struct Refusing {
    unsigned status;
    const char* name;
    const char* meaning;
    bool is_of_any_route;
};

constexpr std::array<Refusing, 8> refusals{{
    {400, "Wrong", "A parameter is unknown, empty or wrong", true},
    {401, "Nobody", "There is no valid token, session or password", true},
    {403, "Forbidden", "The role or the scope does not allow it, or X-CSRF-Token is wrong", true},
    {404, "NoMessage", "No such message is held, or it is outside the scope", false},
    {409, "Outdated", "The count is not known any more, or a thaw would let other mail go. Nothing has been changed.",
     false},
    {429, "TooManyTries", "Sign-in is rate limited", false},
    {500, "Failed", "The log of mailweir-web says why", true},
    {503, "Down", "The milter, the sidecar or a store does not answer", true},
}};

Json json_content(const Json& schema) {
    return {{"application/json", {{"schema", schema}}}};
}

Json schema_of_argument(const Argument& argument, bool is_in_body) {
    using enum Argument::Form;
    if (argument.form == settings) return {{"type", Json::array({"object", "array", "string"})}};
    Json schema{{"type", argument.form == flag ? "boolean" : "string"}};
    if (argument.form == number)
        schema = {{"type", "integer"}, {"minimum", 1}, {"maximum", argument.most}, {"default", argument.usual}};
    if (!argument.choices.empty()) schema = {{"enum", argument.choices}};
    if (argument.form == cursor && is_in_body) schema = nullable(schema);
    return argument.may_repeat ? Json{{"type", "array"}, {"items", schema}} : schema;
}

void add_arguments_to(Json& operation, const Route& route) {
    Json body{{"type", "object"}, {"properties", Json::object()}};
    for (const Argument& argument : route.arguments) {
        const bool is_in_path = route.path.find('{' + argument.name + '}') != std::string::npos;
        const bool is_in_body = route.method == "POST" && !is_in_path;
        Json schema = schema_of_argument(argument, is_in_body);
        if (is_in_body) {
            schema["description"] = argument.help;
            body["properties"][argument.name] = schema;
            if (argument.is_required) body["required"].push_back(argument.name);
            continue;
        }
        Json parameter{{"name", argument.name},
                       {"in", is_in_path ? "path" : "query"},
                       {"description", argument.help},
                       {"schema", schema}};
        if (argument.is_required) parameter["required"] = true;
        operation["parameters"].push_back(parameter);
    }
    if (route.method == "POST") operation["requestBody"] = {{"required", true}, {"content", json_content(body)}};
}

template <class... Answers>
void add_schemas_of(Json& schemas) {
    (schema_of(blank<Answers>(), schemas), ...);
}

Json operation_of(const Route& route, Json& schemas) {
    Json operation{{"operationId", route.id}, {"summary", route.summary}};
    if (route.role)
        operation["x-role"] = role_name(*route.role);
    else
        operation["security"] = Json::array();
    if (route.needs_whole_site) operation["x-whole-site"] = true;
    add_arguments_to(operation, route);

    Json answer{{"description", "OK"}, {"content", json_content(route.schema_of_answer(schemas))}};
    if (route.offers_csv) {
        answer["content"]["text/csv"]["schema"] = {{"type", "string"},
                                                   {"description", "Only the first page has headings"}};
        answer["headers"]["Mailweir-Next"] = {{"description", "`next`, for CSV"}, {"schema", {{"type", "string"}}}};
        answer["headers"]["Mailweir-Warning"] = {{"description", "For CSV: why some mail may be missing"},
                                                 {"schema", {{"type", "string"}}}};
    }
    operation["responses"]["200"] = answer;
    for (const Refusing& refusal : refusals)
        if (refusal.is_of_any_route || std::ranges::count(route.more_statuses, refusal.status) > 0)
            operation["responses"][std::to_string(refusal.status)]["$ref"] =
                std::string("#/components/responses/") + refusal.name;
    return operation;
}

}  // namespace

Json openapi_document() {
    Json document = Json::parse(R"({
        "openapi": "3.1.0",
        "info": {"title": "mailweir", "version": "1", "summary": "The API of `mailweir web`; web.md explains it.",
                 "description": "`x-role` is the least role. `x-whole-site` refuses a caller with domains. Answers may gain fields."},
        "servers": [{"url": "/api/v1"}],
        "security": [{"token": []}, {"session": []}],
        "paths": {},
        "components": {"securitySchemes": {
            "token": {"type": "http", "scheme": "bearer", "description": "From `mailweir token add`"},
            "session": {"type": "apiKey", "in": "cookie", "name": "mailweir_session",
                        "description": "POST and DELETE must also send the session's `csrf` as X-CSRF-Token"}}}})");
    Json schemas = Json::object();
    for (const Route& route : all_routes())
        document["paths"]['/' + route.path][lower_case(route.method)] = operation_of(route, schemas);
    const Json error = schema_of(Nested{[](JsonFields& fields) {
                                     fields.set_name("Error");
                                     fields.add("error", "");
                                 }},
                                 schemas);
    for (const Refusing& refusal : refusals)
        document["components"]["responses"][refusal.name] = {{"description", refusal.meaning},
                                                             {"content", json_content(error)}};
    document["webhooks"]["notice"]["post"] = {
        {"summary", "What [notify] webhook is sent. An on_freeze program gets the same object."},
        {"security", Json::array()},
        {"requestBody", {{"content", json_content(schema_of(blank<NoticeBody>(), schemas))}}},
        {"responses", {{"2XX", {{"description", "The notice is taken"}}}}}};
    // These are printed by commands that have no route.
    add_schemas_of<Credential, NewCredential, Finding, Forgotten, LearnResult, PauseResult, ReloadResult>(schemas);
    replay::add_schemas(schemas);
    document["components"]["schemas"] = schemas;
    return document;
}

}  // namespace mailweir
