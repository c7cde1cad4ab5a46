#include "admin/queue/queue_types.hpp"

#include "limiter/model/key.hpp"

namespace mailweir {

bool has_filter(const Selection& selection) {
    return std::ranges::any_of(selectors(), [&](const SelectorParameter& selector) {
        return selector.argument.name != "id" && selector.argument.name != "deleted" &&
               !selector.values_in(selection).empty();
    });
}

std::string selection_in_words(const Selection& selection) {
    std::string words;
    for (const SelectorParameter& selector : selectors())
        for (const std::string& value : selector.values_in(selection))
            words += (words.empty() ? "" : " ") + selector.argument.name + '=' + shell_word(value);
    return words.empty() ? "all" : words;
}

void MailTotals::add(const Listing& mail, const QueuePage& of_page) {
    if (of_page.keep_deleted > Duration()) {
        keep_deleted = restorable++ == 0 ? of_page.keep_deleted : std::min(keep_deleted, of_page.keep_deleted);
    }
    ++messages;
    recipients += mail.recipients.size();
    size += mail.size;
    if (mail.other_recipients > 0) ++partial;
    other_recipients += mail.other_recipients;
    if (mail.is_remainder) ++remainders;
}

bool QueueActionRequest::needs_preview() const {
    if (!selection.key || within) return false;
    // A count in slices must answer soon: only its first slice, and only for a key without its kind, waits for that.
    return !dry_run || !slice.time || (per_of(*selection.key).empty() && slice.after.empty());
}

const char* state_name(const Listing& mail) {
    return mail.deletion ? "deleted" : boost::describe::enum_to_string(mail.state, "");
}

std::string_view command_name(QueueAction action) {
    switch (action) {
    case QueueAction::release: return "release";
    case QueueAction::remove: return "delete";
    case QueueAction::bounce: return "bounce";
    case QueueAction::hold: return "hold";
    case QueueAction::flush: return "flush";
    case QueueAction::restore: return "restore";
    case QueueAction::list: break;
    }
    return "list";
}

}  // namespace mailweir
