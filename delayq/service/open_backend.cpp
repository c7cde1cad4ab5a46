#include "delayq/service/open_backend.hpp"

#include "common/base/text.hpp"
#include "delayq/backend/shared/shared_backend.hpp"
#include "delayq/backend/shared/unsharing_backend.hpp"

namespace mailweir {

std::unique_ptr<Backend> open_backend(const StateDir& state, const QueueSettings& settings) {
    if (settings.shared && settings.shared->unshare) return std::make_unique<UnsharingBackend>(state, settings);
    if (settings.shared) return std::make_unique<SharedBackend>(state, settings);
    if (std::filesystem::exists(state.shared()))
        Log("delayq").warning("left_shared",
                              {{"url", trim(read_file(state.shared()))},
                               {"reason", "mail may be left there: set shared again, with unshare = true"},
                               {"file", state.shared().native()}});
    return std::make_unique<LocalBackend>(state, settings);
}

}  // namespace mailweir
