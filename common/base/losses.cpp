#include "common/base/losses.hpp"

#include <chrono>
#include <map>
#include <mutex>

namespace mailweir {
namespace {

struct LossList {
    struct Entry {
        std::string reason;
        std::chrono::steady_clock::time_point until;
    };

    std::mutex mutex;
    std::map<std::string, Entry> entries;
};

LossList& loss_list() {
    static LossList list;
    return list;
}

bool list_loss(std::string_view what, std::string_view reason, std::chrono::steady_clock::time_point until) {
    LossList& list = loss_list();
    const std::scoped_lock lock(list.mutex);
    return list.entries.insert_or_assign(std::string(what), LossList::Entry{std::string(reason), until}).second;
}

}  // namespace

bool begin_loss(std::string_view what, std::string_view reason) {
    return list_loss(what, reason, std::chrono::steady_clock::time_point::max());
}

bool end_loss(std::string_view what) {
    LossList& list = loss_list();
    const std::scoped_lock lock(list.mutex);
    return list.entries.erase(std::string(what)) > 0;
}

void note_loss(std::string_view what, std::string_view reason) {
    list_loss(what, reason, std::chrono::steady_clock::now() + std::chrono::minutes(10));
}

std::vector<std::string> current_losses() {
    LossList& list = loss_list();
    const std::scoped_lock lock(list.mutex);
    std::vector<std::string> losses;
    for (const auto& [what, entry] : list.entries)
        if (entry.until > std::chrono::steady_clock::now()) losses.push_back(what + ": " + entry.reason);
    return losses;
}

}  // namespace mailweir
