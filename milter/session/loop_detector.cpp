#include "milter/session/loop_detector.hpp"

#include "common/control/call.hpp"
#include "delayq/protocol/attempt.hpp"

namespace mailweir {
namespace {

template <class Question>
bool sidecar_affirms(const Path& socket, const Question& question) {
    try {
        ControlClient sidecar("delayq", socket, std::chrono::seconds(1));
        return call(sidecar, question);
    } catch (const Failure&) {
        return false;
    }
}

}  // namespace

bool LoopDetector::has_secret(const std::string& secret) const {
    return sidecar_affirms(socket_, IsAttempt{secret});
}

bool LoopDetector::may_be_from(const std::string& sender) const {
    return sidecar_affirms(socket_, IsReleasingFrom{sender});
}

}  // namespace mailweir
