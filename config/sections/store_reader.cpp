#include "config/sections/store_reader.hpp"

#include "config/keys.hpp"
#include "config/rules/rule_reader.hpp"

namespace mailweir {
namespace {

void read_redis_tls(const Table& table, std::optional<TlsTrust>& tls) {
    for (const char* key : {"ca_file", "cert_file", "key_file"})
        if (const auto value = table[key]; value && !tls) value->fail("it is only for TLS, as in rediss://");
    const auto path_in = [](const Value& value) { return value.path_from(value.text()); };
    if (const auto value = table["ca_file"]) value->with_location([&] { tls.emplace(path_in(*value)); });
    const auto certificate = table["cert_file"];
    const auto key = table["key_file"];
    if (key && !certificate) key->fail("it needs a cert_file");
    if (certificate && tls)
        certificate->with_location(
            [&] { tls->use_certificate(path_in(*certificate), path_in(key.value_or(*certificate))); });
}

}  // namespace

StoreSettings read_store(const Table& file) {
    const Table table = file.table("store", keys_of("store"));
    StoreSettings store;
    if (const auto value = table["prefix"]) store.prefix = read_name(*value);
    if (const auto value = table["on_failure"])
        store.on_failure = value->choice<OnFailure>(
            {{"local", OnFailure::local}, {"accept", OnFailure::accept}, {"tempfail", OnFailure::tempfail}});
    if (const auto value = table["max_keys"]) store.max_keys = value->number(10'000, 1'000'000'000);

    RedisSettings redis;
    if (const auto url = table["url"]; url && !url->is_word("memory"))
        redis = url->with_location([&] { return RedisSettings::parse(url->text()); });
    for (const char* key : {"password_file", "sentinel_password_file"})
        if (const auto value = table[key]; value && redis.servers.empty()) value->fail("it is only for a url of Redis");
    if (const auto value = table["timeout"])
        redis.timeout = value->duration(std::chrono::milliseconds(1), std::chrono::seconds(10));
    if (const auto value = table["password_file"]) {
        if (!redis.password.empty()) value->fail("the url has a password too");
        redis.password = value->secret_in_file();
    }
    if (const auto value = table["sentinel_password_file"]) redis.sentinel_password = value->secret_in_file();
    read_redis_tls(table, redis.tls);
    if (!redis.servers.empty()) store.redis = std::move(redis);
    return store;
}

}  // namespace mailweir
