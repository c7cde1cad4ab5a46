// The commands on held mail, which need the sidecar. A queue may hold a million messages, so they are passed to
// `on_page` a page at a time, oldest first.
#pragma once

#include "admin/admin.hpp"
#include "admin/queue/queue_types.hpp"
#include "common/mail/message_text.hpp"
#include "common/smtp/content.hpp"

namespace mailweir {

// A message that an action has touched, or in a dry run would have.
struct TouchedMail {
    Listing mail;
    QueueAction action = QueueAction::list;
    bool dry_run = false;
};

class QueueAdmin : Admin {
public:
    explicit QueueAdmin(Admin admin) : Admin(std::move(admin)) {}

    QueueListResult list_mail(const QueueListRequest& request, const PageHandler& on_page) const;
    // Finds the mail that an action would touch, and changes nothing. It refuses the requests that act_on_mail() would.
    QueuePreview preview_action(const QueueActionRequest& request, const PageHandler& on_page) const;
    // Releases, deletes, restores, bounces, holds or flushes mail. It refuses a request that selects nothing and does
    // not say `all`, and one whose key is ambiguous. If it throws midway, the pages that were passed on stay done.
    QueueActionResult act_on_mail(const QueueActionRequest& request, const PageHandler& on_page) const;

    // These two read the message's spool file. They throw EX_NOINPUT if there is no such message, and EX_DATAERR if it
    // is damaged.
    [[nodiscard]] MessageDetails show_message(const std::string& id) const;
    void read_message(const std::string& id, const std::function<void(std::string_view piece)>& on_piece) const;

    // Reads only the first few megabytes.
    [[nodiscard]] MessageText message_text(const std::string& id) const;

    // Stops all releases, or lets them go on.
    PauseResult set_paused(bool paused) const;

private:
    void open_message(const std::string& id, const std::function<void(const Details&, Content&)>& use) const;
    [[nodiscard]] std::pair<Node, Details> find_message(const std::string& id) const;
};

// These are in queue_answers.cpp.
std::string mail_as_csv(const std::vector<Listing>& mail, bool with_headings);
void describe(const Listing& mail, JsonFields& fields);
void describe(const TouchedMail& touched, JsonFields& fields);
void describe(const MessageDetails& message, JsonFields& fields);
void describe(const MessageText& text, JsonFields& fields);
void describe(const MailTotals& totals, JsonFields& fields);
void describe(const KeyTotals& totals, JsonFields& fields);
void describe(const GroupTotals& totals, JsonFields& fields);
void describe(const PauseResult& result, JsonFields& fields);

}  // namespace mailweir
