#include "delayq/backend/shared/shared_context.hpp"

#include <future>

namespace mailweir {

std::vector<bool> do_each(const SharedContext& context, std::size_t count,
                          const std::function<void(std::size_t)>& work) {
    constexpr std::size_t at_a_time = 8;
    std::vector<bool> done(count);
    for (std::size_t first = 0; first < count && !context.stopping; first += at_a_time) {
        context.objects.store().require();
        std::vector<std::future<void>> results;
        for (std::size_t i = first; i < std::min(first + at_a_time, count); ++i)
            results.push_back(std::async(std::launch::async, work, i));
        for (std::size_t i = 0; i < results.size(); ++i) {
            try {
                results[i].get();
                done[first + i] = true;
            } catch (const QueueUnavailable&) {  // NOLINT(bugprone-empty-catch): it has been logged
            } catch (const std::exception& error) {
                context.queue.log().error("error", {{"reason", error.what()}});
            }
        }
    }
    return done;
}

}  // namespace mailweir
