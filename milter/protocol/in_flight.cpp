#include "milter/protocol/in_flight.hpp"

namespace mailweir {

template <Traffic::Count Traffic::* which>
Traffic::Pass Traffic::begin() {
    const auto end = [](Traffic* traffic) {
        const std::scoped_lock lock(traffic->mutex_);
        Count& count = traffic->*which;
        if (--count.under_way == 0 && count.refused) traffic->ended_.notify_all();
    };
    const std::scoped_lock lock(mutex_);
    Count& count = this->*which;
    if (count.refused) return {nullptr, end};
    ++count.under_way;
    return {this, end};
}

Traffic::Pass Traffic::begin_message() {
    return begin<&Traffic::messages_>();
}

Traffic::Pass Traffic::begin_callback() {
    return begin<&Traffic::callbacks_>();
}

void Traffic::drain(Duration patience) {
    std::unique_lock lock(mutex_);
    messages_.refused = true;
    ended_.wait_for(lock, patience, [this] { return messages_.under_way == 0; });
    callbacks_.refused = true;
    ended_.wait(lock, [this] { return callbacks_.under_way == 0; });
}

}  // namespace mailweir
