#include "delayq/model/signature.hpp"

#include <algorithm>

#include "common/base/hash.hpp"
#include "common/base/text.hpp"
#include "common/mail/address.hpp"

namespace mailweir {
namespace {

// The top bits are a hash of the queue ID. The others are a Bloom filter of the recipients and their domains.
constexpr unsigned filter_bits = 48;
constexpr Signature queue_id_mask = UINT64_MAX << filter_bits;

Signature filter_of(std::string_view text, int bits_to_set) {
    Signature bits = 0;
    for (std::uint64_t hash = hash64(text); bits_to_set > 0; --bits_to_set, hash /= filter_bits)
        bits |= Signature{1} << hash % filter_bits;
    return bits;
}

Signature filter_of_domain(std::string_view normal) {
    return filter_of(normal.substr(normal.rfind('@') + 1), 4);
}

// Only the letters and digits that the address begins with count, so that no tag separator can change the filter.
Signature filter_of_address(std::string_view normal) {
    const auto* const end = std::ranges::find_if(normal, [](char c) { return !is_letter(c) && !is_digit(c); });
    return filter_of({normal.begin(), end}, 6) | filter_of_domain(normal);
}

}  // namespace

Signature signature_of(const Envelope& envelope) {
    Signature signature = probe_for_queue_id(envelope.queue_id).bits;
    for (const std::string& to : envelope.message.recipients) {
        if ((signature | queue_id_mask) == UINT64_MAX) break;
        signature |= filter_of_address(normal_address(to, ""));
    }
    return signature;
}

Probe probe_for_queue_id(std::string_view queue_id) {
    return {queue_id_mask, hash64(lower_case(queue_id)) & queue_id_mask};
}

std::optional<Probe> probe_for_recipient(const Pattern& pattern) {
    if (pattern.form != Pattern::Form::value && pattern.form != Pattern::Form::domain) return std::nullopt;
    const Signature bits =
        pattern.form == Pattern::Form::value ? filter_of_address(pattern.value) : filter_of_domain(pattern.value);
    return Probe{bits, bits};
}

}  // namespace mailweir
