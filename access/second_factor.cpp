#include "access/second_factor.hpp"

#include <liboath/oath.h>
#include <qrencode.h>

#include <memory>

#include <fmt/format.h>
#include <sodium.h>

#include "common/base/failure.hpp"

namespace mailweir {
namespace {

void start_oath() {
    static const int result = ::oath_init();
    if (result != OATH_OK) throw Failure(EX_SOFTWARE, "liboath cannot start");
}

std::string base32_of(const std::string& bytes) {
    char* text = nullptr;
    if (::oath_base32_encode(bytes.data(), bytes.size(), &text, nullptr) != OATH_OK) throw std::bad_alloc();
    return std::unique_ptr<char, decltype(&::free)>(text, ::free).get();
}

std::vector<std::string> qr_code_of(const std::string& text) {
    const std::unique_ptr<QRcode, decltype(&::QRcode_free)> code(
        ::QRcode_encodeString8bit(text.c_str(), 0, QR_ECLEVEL_M), ::QRcode_free);
    if (!code) throw std::bad_alloc();
    const auto width = static_cast<std::size_t>(code->width);
    std::vector<std::string> rows(width);
    for (std::size_t i = 0; i < width * width; ++i) rows[i / width] += (code->data[i] & 1U) != 0 ? '1' : '0';
    return rows;
}

}  // namespace

// Of the characters in an account's name, only "+" means something else in a URI.
TotpEnrolment TotpEnrolment::of(const std::string& secret, const std::string& account, const std::string& host) {
    start_oath();
    std::string label;
    for (const char c : account) label += c == '+' ? "%2B" : std::string(1, c);
    TotpEnrolment enrolment{base32_of(secret)};
    enrolment.uri =
        fmt::format("otpauth://totp/mailweir:{}%20on%20{}?secret={}&issuer=mailweir", label, host, enrolment.key);
    enrolment.qr_code = qr_code_of(enrolment.uri);
    return enrolment;
}

std::string new_totp_secret() {
    constexpr std::size_t length_of_rfc_4226 = 20;
    std::string secret(length_of_rfc_4226, '\0');
    ::randombytes_buf(secret.data(), secret.size());
    return secret;
}

std::optional<std::int64_t> totp_step_of(const std::string& secret, std::string code, TimePoint now) {
    constexpr unsigned step = OATH_TOTP_DEFAULT_TIME_STEP_SIZE;
    constexpr std::size_t digits = 6;
    start_oath();
    std::erase(code, ' ');
    const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(now).time_since_epoch().count();
    int offset = 0;
    if (code.size() != digits ||
        ::oath_totp_validate2(secret.data(), secret.size(), seconds, step, 0, 1, &offset, code.c_str()) < 0)
        return std::nullopt;
    return seconds / step + offset;
}

}  // namespace mailweir
