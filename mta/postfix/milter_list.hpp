// Finds mailweir in one of Postfix's lists of milters, or removes it, and leaves the other items as they were written.
// Such a list is the value of smtpd_milters or non_smtpd_milters, for example
// "inet:localhost:8891, { unix:mailweir/milter, default_action=accept }".
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mta/postfix/postfix.hpp"

namespace mailweir {

// Where an item of such a list leads, for a service inside or outside the chroot. Nothing if it is not understood.
std::optional<Endpoint> milter_address(std::string_view item, const Path& queue_directory, bool chrooted);

// The same list, as postconf -P will take it.
std::string without_blanks(std::string_view list);

class OurMilter {
public:
    OurMilter(Endpoint socket, Path queue_directory)
        : socket_(std::move(socket)), queue_directory_(std::move(queue_directory)) {}

    // As every service can reach it, if it can be reached from the chroot at all.
    [[nodiscard]] std::string address() const;
    [[nodiscard]] bool is(std::string_view item) const;
    // Whether the item leads this service to the socket, from inside its chroot or outside.
    [[nodiscard]] bool is_reached_by(std::string_view item, const PostfixService& service) const;
    // The items that name it.
    [[nodiscard]] std::vector<std::string_view> in(std::string_view list) const;

    // The rest stays as it was written, unless the milter comes in by way of a $name.
    [[nodiscard]] std::string removed_from(const PostfixValue& list) const;

private:
    Endpoint socket_;
    Path queue_directory_;
};

}  // namespace mailweir
