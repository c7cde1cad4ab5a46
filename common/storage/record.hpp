// pack() and unpack() turn a struct described with BOOST_DESCRIBE_STRUCT into MessagePack and back. Strings may hold
// any bytes.
//
// Members and enumerators are written by name, so the names in a stored struct are part of its format. A member that
// is missing when read keeps its default, and an unknown one is skipped, so adding one needs no migration. A strict
// reading refuses both instead.
#pragma once

#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>

#include <boost/describe.hpp>
#include <boost/mp11/algorithm.hpp>

#include "common/base/failure.hpp"
#include "common/base/time.hpp"
#include "common/storage/message_pack.hpp"

namespace mailweir {

template <class Value>
struct Codec;

template <class Value>
void write_value(PackWriter& out, const Value& value) {
    Codec<Value>::write(out, value);
}

template <class Value>
Value read_value(PackReader& in) {
    return Codec<Value>::read(in);
}

template <>
struct Codec<bool> {
    static void write(PackWriter& out, bool value) { out.flag(value); }
    static bool read(PackReader& in) { return in.flag(); }
};

// A negative number is written modulo 2^64, since libmpack cuts some negative numbers to 32 bits.
template <std::integral Number>
struct Codec<Number> {
    static void write(PackWriter& out, Number value) { out.number(static_cast<std::uint64_t>(value)); }
    static Number read(PackReader& in) { return static_cast<Number>(in.number()); }
};

template <>
struct Codec<std::string> {
    static void write(PackWriter& out, const std::string& value) { out.text(value); }
    static std::string read(PackReader& in) { return std::string(in.text()); }
};

template <>
struct Codec<Duration> {
    static void write(PackWriter& out, Duration value) { write_value(out, value.count()); }
    static Duration read(PackReader& in) { return Duration(read_value<Duration::rep>(in)); }
};

template <>
struct Codec<TimePoint> {
    static void write(PackWriter& out, TimePoint value) { write_value(out, value.time_since_epoch()); }
    static TimePoint read(PackReader& in) { return TimePoint(read_value<Duration>(in)); }
};

template <class Enum>
    requires boost::describe::has_describe_enumerators<Enum>::value
struct Codec<Enum> {
    static void write(PackWriter& out, Enum value) { out.text(boost::describe::enum_to_string(value, "")); }
    static Enum read(PackReader& in) {
        const std::string name(in.text());
        Enum value{};
        if (!boost::describe::enum_from_string(name.c_str(), value)) throw BadValue("unknown name " + name);
        return value;
    }
};

template <class Value>
struct Codec<std::optional<Value>> {
    static void write(PackWriter& out, const std::optional<Value>& value) {
        value ? write_value(out, *value) : out.nil();
    }
    static std::optional<Value> read(PackReader& in) {
        return in.nil() ? std::nullopt : std::optional(read_value<Value>(in));
    }
};

template <std::ranges::sized_range Items>
struct Codec<Items> {
    static void write(PackWriter& out, const Items& items) {
        out.array(items.size());
        for (const auto& item : items) write_value(out, item);
    }
    static Items read(PackReader& in) {
        Items items;
        for (std::size_t left = in.array(); left > 0; --left)
            items.insert(items.end(), read_value<typename Items::value_type>(in));
        return items;
    }
};

// An item of a map whose keys are not strings.
template <class Key, class Value>
struct Codec<std::pair<const Key, Value>> {
    static void write(PackWriter& out, const std::pair<const Key, Value>& item) {
        out.array(2);
        write_value(out, item.first);
        write_value(out, item.second);
    }
    static std::pair<const Key, Value> read(PackReader& in) {
        if (in.array() != 2) throw BadValue("a record has a pair of the wrong length");
        return {read_value<Key>(in), read_value<Value>(in)};
    }
};

template <class Value>
struct Codec<std::map<std::string, Value>> {
    static void write(PackWriter& out, const std::map<std::string, Value>& items) {
        out.map(items.size());
        for (const auto& [name, value] : items) {
            out.text(name);
            write_value(out, value);
        }
    }
    static std::map<std::string, Value> read(PackReader& in) {
        std::map<std::string, Value> items;
        for (std::size_t left = in.map(); left > 0; --left) {
            const std::string_view name = in.text();
            items.emplace(name, read_value<Value>(in));
        }
        return items;
    }
};

template <class Struct>
    requires boost::describe::has_describe_members<Struct>::value
struct Codec<Struct> {
    template <class One, class Other>
    using ByName = std::bool_constant<(std::string_view(One::name) < Other::name)>;
    // Members are sorted by name, so that the bytes can serve as a key whatever the order of their declaration.
    using Members =
        boost::mp11::mp_sort<boost::describe::describe_members<Struct, boost::describe::mod_public>, ByName>;

    static void write(PackWriter& out, const Struct& value) {
        out.map(boost::mp11::mp_size<Members>::value);
        boost::mp11::mp_for_each<Members>([&](auto member) {
            out.text(member.name);
            write_value(out, value.*member.pointer);
        });
    }
    static Struct read(PackReader& in) {
        Struct value{};
        const std::size_t length = in.map();
        for (std::size_t left = length; left > 0; --left) {
            const std::string_view name = in.text();
            bool is_known = false;
            boost::mp11::mp_for_each<Members>([&](auto member) {
                if (name != member.name) return;
                auto& place = value.*member.pointer;
                place = read_value<std::remove_reference_t<decltype(place)>>(in);
                is_known = true;
            });
            if (!is_known && in.is_strict()) throw BadValue("a record has the unknown member " + std::string(name));
            if (!is_known) in.skip();
        }
        if (in.is_strict() && length != boost::mp11::mp_size<Members>::value) throw BadValue("a record lacks a member");
        return value;
    }
};

template <class Record>
std::string pack(const Record& record) {
    PackWriter out;
    write_value(out, record);
    return std::move(out.bytes);
}

// Throws BadValue.
template <class Record>
Record unpack(std::string_view bytes, Reading reading = Reading::lenient) {
    PackReader in(bytes, reading);
    auto record = read_value<Record>(in);
    if (!in.at_end()) throw BadValue("a record goes on past its end");
    return record;
}

}  // namespace mailweir
