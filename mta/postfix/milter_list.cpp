#include "mta/postfix/milter_list.hpp"

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "mta/base/same_port.hpp"

namespace mailweir {
namespace {

// The item's kind, such as "unix", and what follows it, without the item's own settings.
std::pair<std::string_view, std::string> kind_and_place(std::string_view item) {
    if (item.starts_with('{') && item.ends_with('}')) {
        const std::vector<std::string_view> inner = items_of(item.substr(1, item.size() - 2));
        item = inner.empty() ? "" : inner.front();
    }
    const auto colon = item.find(':');
    return {item.substr(0, colon), std::string(item.substr(colon + 1))};
}

}  // namespace

std::string without_blanks(std::string_view list) {
    std::string tight;
    for (const std::string_view word : split(list, ' ')) {
        if (word.empty()) continue;
        const bool is_joined = tight.empty() || std::string_view("{,=").find(tight.back()) != std::string_view::npos ||
                               word.find_first_of("},=") == 0;
        tight.append(is_joined ? "" : ",").append(word);
    }
    return tight;
}

std::string OurMilter::address() const {
    if (!socket_.is_unix()) return "inet:" + socket_.text();
    const Path relative = socket_.path.lexically_relative(queue_directory_);
    return "unix:" + (relative.empty() || *relative.begin() == ".." ? socket_.path : relative).native();
}

bool OurMilter::is(std::string_view item) const {
    return is_reached_by(item, {.chrooted = true}) || is_reached_by(item, {.chrooted = false});
}

bool OurMilter::is_reached_by(std::string_view item, const PostfixService& service) const {
    const auto [kind, place] = kind_and_place(item);
    if (kind == "inet") {
        const auto colon = place.rfind(':');
        return is_same_port(socket_, place.substr(0, colon), place.substr(colon + 1));
    }
    if (kind != "unix" && kind != "local") return false;
    const Path path = service.chrooted ? Path(place).relative_path() : Path(place);
    return (queue_directory_ / path).lexically_normal() == socket_.path;
}

std::optional<Endpoint> milter_address(std::string_view item, const Path& queue_directory, bool chrooted) {
    const auto [kind, place] = kind_and_place(item);
    if (kind == "unix" || kind == "local")
        return Endpoint{.path = queue_directory / (chrooted ? Path(place).relative_path() : Path(place))};
    try {
        return Endpoint::parse("inet:" + place, "/");
    } catch (const BadValue&) {
        return std::nullopt;
    }
}

std::vector<std::string_view> OurMilter::in(std::string_view list) const {
    std::vector<std::string_view> items = items_of(list);
    std::erase_if(items, [&](std::string_view item) { return !is(item); });
    return items;
}

std::string OurMilter::removed_from(const PostfixValue& list) const {
    std::string text = in(list.expanded).size() > in(list.written).size() ? list.expanded : list.written;
    for (auto ours = in(text); !ours.empty(); ours = in(text)) {
        const auto start = static_cast<std::size_t>(ours.front().data() - text.data());
        const std::string before = text.substr(0, start);
        text =
            before.substr(0, before.find_last_not_of(item_separators) + 1) + text.substr(start + ours.front().size());
    }
    return text.erase(0, text.find_first_not_of(item_separators));
}

}  // namespace mailweir
