#include "config/rules/behaviour_reader.hpp"

#include "config/keys.hpp"

namespace mailweir {
namespace {

void read_correspondents(const Table& file, Rules& rules) {
    const Table table = file.table("correspondents", keys_of("correspondents"));
    CorrespondentLimits& limits = rules.correspondents;
    if (const auto value = table["memory"])
        limits.memory = value->duration(std::chrono::seconds(1), std::chrono::days(3660));
    if (const auto value = table["max_per_key"])
        limits.max_per_key = static_cast<std::uint32_t>(value->number(1, 100'000));
    if (const auto value = table["key_file"]) rules.digest_key = hash_key_from(value->secret_in_file());
}

void read_geoip(const Table& file, Rules& rules) {
    const Table table = file.table("geoip", keys_of("geoip"));
    std::map<KeyField::Kind, Path> files;
    for (const KeyField& field : Per{{KeyField::Kind::country}, {KeyField::Kind::asn}})
        if (const auto value = table[field.name()]) files[field.kind] = value->path_from(value->text());
    if (!files.empty()) rules.locator = std::make_shared<Locator>(files);
}

}  // namespace

void read_behaviour(const Table& file, Rules& rules) {
    read_correspondents(file, rules);
    read_geoip(file, rules);
}

}  // namespace mailweir
