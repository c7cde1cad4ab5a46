// A LimitSet has the limits of a rule, of an override or of a source's row. Each kind of limit has one row in
// `limit_descriptors`, from which the config, sources, commands, JSON and the audit all take its name, its bounds and
// its words.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/storage/record.hpp"
#include "limiter/model/amounts.hpp"
#include "limiter/model/outcome_kind.hpp"

namespace mailweir {

enum class LimitKind : std::uint8_t {
    count,
    recipients,
    size,
    total_size,
    distinct,
    failures,
    failure_share,
    complaints,
    complaint_share,
    deferrals
};
BOOST_DESCRIBE_ENUM(LimitKind, count, recipients, size, total_size, distinct, failures, failure_share, complaints,
                    complaint_share, deferrals)

struct LimitDescriptor {
    enum class Unit : std::uint8_t { number, bytes, percent, fine_percent };  // the last in hundredths of a percent
    // What the limit is compared with.
    enum class Subject : std::uint8_t {
        mail,      // a metric of the rule's own counter
        values,    // the different values of a field, which follows the name after a dot
        outcomes,  // what the MTA's log says has become of the key's mail
    };

    LimitKind kind;
    std::string_view name;
    Subject subject;
    Unit unit;
    std::uint64_t highest;
    std::string_view noun;  // follows an amount; after a number it is singular
    bool fits_one_message = false;
    OutcomeKind counted = OutcomeKind::none;  // by a limit on outcomes
};

// In the order of LimitKind. Those on mail come first, in the order of Metric.
inline constexpr auto limit_descriptors = [] {
    using enum LimitDescriptor::Unit;
    using enum LimitDescriptor::Subject;
    return std::to_array<LimitDescriptor>({
        {LimitKind::count, "count", mail, number, highest_count, "message"},
        {LimitKind::recipients, "recipients", mail, number, highest_count, "recipient", true},
        {LimitKind::size, "size", mail, bytes, unlimited, "of mail", true},
        {LimitKind::total_size, "total_size", mail, bytes, unlimited, "of mail times recipients", true},
        {LimitKind::distinct, "distinct", values, number, 10'000, ""},
        {LimitKind::failures, "failures", outcomes, number, highest_count, "failed delivery", false,
         OutcomeKind::failed},
        {LimitKind::failure_share, "failure_share", outcomes, percent, 100, "failed deliveries", false,
         OutcomeKind::failed},
        {LimitKind::complaints, "complaints", outcomes, number, highest_count, "complaint", false,
         OutcomeKind::complaint},
        {LimitKind::complaint_share, "complaint_share", outcomes, fine_percent, whole_fine_percent, "complaints", false,
         OutcomeKind::complaint},
        {LimitKind::deferrals, "deferrals", outcomes, number, highest_count, "deferred recipient", false,
         OutcomeKind::deferred},
    });
}();

// Returns the names of the kinds of limit, as a config spells them.
std::vector<std::string_view> limit_kind_names();

// Names one limit, such as "count" or "distinct.network".
struct LimitId {
    LimitKind kind = LimitKind::count;
    std::string field;  // of a limit on values, as KeyField::name() has it

    static LimitId of(Metric metric) { return {static_cast<LimitKind>(metric)}; }
    // Returns nothing if no kind of limit has that name. Throws BadValue if its field is unknown.
    static std::optional<LimitId> parse(std::string_view name);

    [[nodiscard]] const LimitDescriptor& descriptor() const {
        return limit_descriptors.at(static_cast<std::size_t>(kind));
    }
    [[nodiscard]] bool is_on_mail() const { return descriptor().subject == LimitDescriptor::Subject::mail; }
    [[nodiscard]] bool is_on_values() const { return descriptor().subject == LimitDescriptor::Subject::values; }
    [[nodiscard]] bool is_on_outcomes() const { return descriptor().subject == LimitDescriptor::Subject::outcomes; }
    [[nodiscard]] bool is_in_bytes() const { return descriptor().unit == LimitDescriptor::Unit::bytes; }
    [[nodiscard]] bool is_in_percent() const {
        return descriptor().unit == LimitDescriptor::Unit::percent || is_in_fine_percent();
    }
    [[nodiscard]] bool is_in_fine_percent() const { return descriptor().unit == LimitDescriptor::Unit::fine_percent; }
    // Only a limit on mail has one.
    [[nodiscard]] Metric metric() const { return all_metrics.at(static_cast<std::size_t>(kind)); }
    [[nodiscard]] std::string name() const;

    // Reads "5", "1G", "30%" or "unlimited", as fits the kind. Throws BadValue.
    [[nodiscard]] std::uint64_t parse_amount(std::string_view text) const;
    // Writes an amount so that parse_amount() reads it, though a size may be rounded.
    [[nodiscard]] std::string format_amount(std::uint64_t amount) const;
    // Writes it exactly, with a size in bytes.
    [[nodiscard]] std::string exact_amount(std::uint64_t amount) const {
        return is_in_bytes() && amount != unlimited ? std::to_string(amount) : format_amount(amount);
    }
    // "100 messages", "3 different networks"
    [[nodiscard]] std::string in_words(std::uint64_t amount) const;

    auto operator<=>(const LimitId&) const = default;
};
BOOST_DESCRIBE_STRUCT(LimitId, (), (kind, field))

struct Limit {
    LimitId id;
    std::uint64_t amount = unlimited;

    auto operator<=>(const Limit&) const = default;
};

// A limit is either not in the set, or has an amount from 1 up, which may be `unlimited`.
class LimitSet {
public:
    LimitSet() = default;
    // An amount of 0 is left out.
    explicit LimitSet(const Amounts& on_mail) : on_mail_(on_mail) {}

    void set(const LimitId& id, std::uint64_t amount);
    [[nodiscard]] std::optional<std::uint64_t> find(const LimitId& id) const;
    // Returns `unlimited` for a limit that is not in the set.
    [[nodiscard]] std::uint64_t operator[](Metric metric) const {
        return on_mail_[metric] == 0 ? unlimited : on_mail_[metric];
    }
    [[nodiscard]] Amounts on_mail() const;
    // These three are in the order of their IDs. The last leaves out those that are `unlimited`.
    [[nodiscard]] const std::vector<Limit>& others() const { return others_; }
    [[nodiscard]] std::vector<Limit> all() const;
    [[nodiscard]] std::vector<Limit> finite() const;

    // Whether an override may set this limit, if these are a rule's. Any limit on mail may be added, but the others
    // need counters, which only the rule can ask for.
    [[nodiscard]] bool allows_override_of(const LimitId& id) const { return id.is_on_mail() || find(id); }
    // Takes over the override's limits, as far as these allow them.
    void apply(const LimitSet& override);
    // Whether all limits on mail are set to `unlimited`. At run time, such an override lifts all other limits too.
    [[nodiscard]] bool lifts_all() const { return on_mail_ == no_limits; }
    void lift_all();

    auto operator<=>(const LimitSet&) const = default;

private:
    Amounts on_mail_;  // they stand apart so that the usual set is copied without allocating
    std::vector<Limit> others_;
};

// A set is stored as a map from names to amounts. Version 0.2 wrote 0 for a limit that was not set.
template <>
struct Codec<LimitSet> {
    static void write(PackWriter& out, const LimitSet& limits);
    static LimitSet read(PackReader& in);
};

}  // namespace mailweir
