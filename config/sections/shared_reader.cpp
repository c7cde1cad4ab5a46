#include "config/sections/shared_reader.hpp"

#include "common/base/text.hpp"
#include "common/net/http.hpp"
#include "config/keys.hpp"

namespace mailweir {

namespace {

void read_place(const Value& value, SharedSettings& settings) {
    settings.url = value.text();
    const std::string lower = lower_case(settings.url);
    if (lower.starts_with("file:///")) {
        settings.folder =
            Path(from_percent_escapes(settings.url.substr(std::string_view("file://").size()))).lexically_normal();
        return;
    }
    if (!lower.starts_with("s3://")) value.fail("it is not like s3://bucket/path or file:///directory");
    const std::string place = settings.url.substr(std::string_view("s3://").size());
    for (const std::string_view name : split(place, '/')) {
        if (name.empty() && !settings.s3.bucket.empty()) continue;
        if (!is_word(name, "-._") || name.starts_with('.'))
            value.fail(R"(its bucket and path may have only letters, digits, "-", "." and "_")");
        if (settings.s3.bucket.empty())
            settings.s3.bucket = name;
        else
            settings.s3.path.append(name) += '/';
    }
}

void read_s3(const Value& whole, S3Settings& s3) {
    if (s3.bucket.empty()) whole.fail("it is only for shared = \"s3://...\"");
    const Table table = whole.table(keys_of("queue.s3"));
    if (const auto value = table["endpoint"]) {
        s3.endpoint = value->text();
        value->with_location([&] { check_http_url(s3.endpoint); });
    }
    if (const auto value = table["region"]) {
        s3.region = value->text();
        if (!is_word(s3.region, "-_")) value->fail(R"(it is not a region such as "eu-west-1")");
    }
    if (const auto value = table["access_key_id"]) s3.access_key_id = value->text();
    if (const auto value = table["secret_key_file"]) s3.secret_access_key = value->secret_in_file();
    if (s3.access_key_id.empty() != s3.secret_access_key.empty())
        whole.fail("set both access_key_id and secret_key_file, or neither");
    if (const auto value = table["ca_file"])
        s3.ca_file = value->with_location([&] { return TlsTrust(value->path_from(value->text())).ca_file(); });
}

}  // namespace

std::optional<SharedSettings> read_shared(const Table& queue, const StoreSettings& store) {
    const auto place = queue["shared"];
    if (!place) {
        for (const std::string_view key : {"s3", "lease", "sweep_interval", "unshare"})
            if (const auto value = queue[key]) value->fail("it is only for a queue that has shared set");
        return std::nullopt;
    }
    if (!store.redis) place->fail("a shared queue keeps its schedule in Redis: set [store] url");
    SharedSettings settings{.redis = *store.redis, .prefix = store.prefix};
    read_place(*place, settings);
    if (const auto value = queue["s3"]) read_s3(*value, settings.s3);
    if (const auto value = queue["lease"])
        settings.lease = value->duration(std::chrono::seconds(1), std::chrono::hours(1));
    if (const auto value = queue["sweep_interval"])
        settings.sweep_interval = value->duration(std::chrono::seconds(1), std::chrono::days(1));
    if (const auto value = queue["unshare"]) settings.unshare = value->flag();
    return settings;
}

}  // namespace mailweir
