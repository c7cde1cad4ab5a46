// Turns a struct described with BOOST_DESCRIBE_STRUCT into MessagePack and back. Strings may hold any bytes.
//
// Members and enumerators are written by name, so the names in a stored struct are part of its format. A member that
// is missing when read keeps its default, so adding one needs no migration.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include <boost/describe.hpp>
#include <boost/mp11/algorithm.hpp>
#include <nlohmann/json.hpp>

#include "common/failure.hpp"
#include "common/time.hpp"

template <class Struct>
struct nlohmann::adl_serializer<Struct, std::enable_if_t<boost::describe::has_describe_members<Struct>::value>> {
    using Members = boost::describe::describe_members<Struct, boost::describe::mod_public>;

    static void to_json(json& out, const Struct& value) {
        out = json::object();
        boost::mp11::mp_for_each<Members>([&](auto member) { out[member.name] = value.*member.pointer; });
    }
    static void from_json(const json& in, Struct& value) {
        boost::mp11::mp_for_each<Members>([&](auto member) {
            if (const auto found = in.find(member.name); found != in.end()) found->get_to(value.*member.pointer);
        });
    }
};

template <class Enum>
struct nlohmann::adl_serializer<Enum, std::enable_if_t<boost::describe::has_describe_enumerators<Enum>::value>> {
    static void to_json(json& out, Enum value) { out = boost::describe::enum_to_string(value, ""); }
    static void from_json(const json& in, Enum& value) {
        if (!boost::describe::enum_from_string(in.get_ref<const std::string&>().c_str(), value))
            throw mailweir::BadValue("unknown name " + in.get<std::string>());
    }
};

template <class Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
    static void to_json(json& out, const std::optional<Value>& value) { out = value ? json(*value) : json(); }
    static void from_json(const json& in, std::optional<Value>& value) {
        value = in.is_null() ? std::nullopt : std::optional(in.get<Value>());
    }
};

template <>
struct nlohmann::adl_serializer<mailweir::Duration> {
    static void to_json(json& out, mailweir::Duration value) { out = value.count(); }
    static void from_json(const json& in, mailweir::Duration& value) {
        value = mailweir::Duration(in.get<mailweir::Duration::rep>());
    }
};

template <>
struct nlohmann::adl_serializer<mailweir::TimePoint> {
    static void to_json(json& out, mailweir::TimePoint value) { out = value.time_since_epoch(); }
    static void from_json(const json& in, mailweir::TimePoint& value) {
        value = mailweir::TimePoint(in.get<mailweir::Duration>());
    }
};

namespace mailweir {

template <class Record>
std::string pack(const Record& record) {
    std::string bytes;
    nlohmann::json::to_msgpack(nlohmann::json(record), bytes);
    return bytes;
}

// Throws BadValue.
template <class Record>
Record unpack(std::string_view bytes) {
    try {
        return nlohmann::json::from_msgpack(bytes).get<Record>();
    } catch (const nlohmann::json::exception& error) {
        throw BadValue(error.what());
    }
}

}  // namespace mailweir
