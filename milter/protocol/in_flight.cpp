#include "milter/protocol/in_flight.hpp"

namespace mailweir {

template <InFlight::Count InFlight::* which>
InFlight::Pass InFlight::begin() {
    const auto end = [](InFlight* in_flight) {
        const std::scoped_lock lock(in_flight->mutex_);
        Count& count = in_flight->*which;
        if (--count.under_way == 0 && count.refused) in_flight->ended_.notify_all();
    };
    const std::scoped_lock lock(mutex_);
    Count& count = this->*which;
    if (count.refused) return {nullptr, end};
    ++count.under_way;
    return {this, end};
}

InFlight::Pass InFlight::begin_message() {
    return begin<&InFlight::messages_>();
}

InFlight::Pass InFlight::begin_callback() {
    return begin<&InFlight::callbacks_>();
}

void InFlight::drain(Duration timeout) {
    std::unique_lock lock(mutex_);
    messages_.refused = true;
    ended_.wait_for(lock, timeout, [this] { return messages_.under_way == 0; });
    callbacks_.refused = true;
    ended_.wait(lock, [this] { return callbacks_.under_way == 0; });
}

}  // namespace mailweir
