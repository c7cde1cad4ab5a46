// The floor: a milter that is shown all that a hold would need, may refuse at MAIL and RCPT, and does nothing.
//
// usage: empty_milter unix:PATH | inet:PORT@HOST
#include <sysexits.h>

#include <string_view>

#include <libmilter/mfapi.h>

namespace {

unsigned long steps_wanted = SMFIP_NOHELO | SMFIP_NOEOH | SMFIP_NOUNKNOWN | SMFIP_HDR_LEADSPC;

template <class... Ignored>
sfsistat go_on(Ignored... /*unused*/) {
    return SMFIS_CONTINUE;
}

template <class... Ignored>
sfsistat listen_only(Ignored... /*unused*/) {
    return (steps_wanted & SMFIP_NR_HDR) != 0 ? SMFIS_NOREPLY : SMFIS_CONTINUE;
}

sfsistat negotiate(SMFICTX* /*unused*/, unsigned long /*unused*/, unsigned long offered, unsigned long /*unused*/,
                   unsigned long /*unused*/, unsigned long* actions, unsigned long* steps, unsigned long* reserved,
                   unsigned long* also_reserved) {
    *steps = offered & steps_wanted;
    *actions = *reserved = *also_reserved = 0;
    return SMFIS_CONTINUE;
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2) return EX_USAGE;
    // Over TCP these would stall Postfix, and make the floor an easy mark.
    if (std::string_view(argv[1]).starts_with("unix:"))
        steps_wanted |= SMFIP_NODATA | SMFIP_NR_CONN | SMFIP_NR_HDR | SMFIP_NR_BODY;
    const smfiDesc description{.xxfi_name = argv[0],
                               .xxfi_version = SMFI_VERSION,
                               .xxfi_connect = listen_only,
                               .xxfi_envfrom = go_on,
                               .xxfi_envrcpt = go_on,
                               .xxfi_header = listen_only,
                               .xxfi_body = listen_only,
                               .xxfi_eom = go_on,
                               .xxfi_negotiate = negotiate};
    smfi_setconn(argv[1]);
    smfi_setbacklog(SOMAXCONN);
    return smfi_register(description) == MI_SUCCESS && smfi_main() == MI_SUCCESS ? EX_OK : EX_SOFTWARE;
}
