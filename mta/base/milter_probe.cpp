#include "mta/base/milter_probe.hpp"

#include <fmt/format.h>
#include <libmilter/mfapi.h>
#include <libmilter/mfdef.h>

#include "common/base/failure.hpp"
#include "common/smtp/probe.hpp"

namespace mailweir {
namespace {

std::string big_endian(std::uint32_t number) {
    return {static_cast<char>(number >> 24U), static_cast<char>(number >> 16U), static_cast<char>(number >> 8U),
            static_cast<char>(number)};
}

// A packet is its length, a letter, and here three numbers: the protocol's version, the actions and the steps.
std::uint32_t actions_wanted_by(const Endpoint& address) {
    const std::string offer = big_endian(13) + SMFIC_OPTNEG + big_endian(SMFI_PROT_VERSION) +
                              big_endian(SMFI_CURR_ACTS) + big_endian(SMFI_CURR_PROT);
    const std::string answer = exchange_once(address, offer, offer.size(), big_endian(1) + SMFIC_QUIT);
    if (answer[4] != SMFIC_OPTNEG) throw StreamError("it does not speak the milter protocol");
    std::uint32_t actions = 0;
    for (const char byte : answer.substr(9, 4)) actions = actions << 8U | static_cast<unsigned char>(byte);
    return actions;
}

}  // namespace

void check_earlier_milter(const std::string& name, const Endpoint& address, Findings& findings) {
    try {
        if ((actions_wanted_by(address) & (SMFIF_ADDRCPT | SMFIF_ADDRCPT_PAR | SMFIF_DELRCPT | SMFIF_CHGFROM)) != 0)
            findings.warning(
                fmt::format("The milter {} asks for the right to change senders or recipients. If it uses that, held "
                            "mail goes as it was first addressed",
                            name),
                "if it does, have the MTA's own tables make those changes, or exempt such mail from quarantine rules");
    } catch (const StreamError& error) {
        findings.warning(
            fmt::format("The milter {} cannot be asked whether it changes envelopes: {}", name, error.what()),
            "start it, and run this again");
    }
}

}  // namespace mailweir
