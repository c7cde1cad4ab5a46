#include "milter/protocol/callbacks.hpp"

#include <netdb.h>

#include <array>
#include <atomic>
#include <chrono>
#include <map>

#include <libmilter/mfapi.h>

#include "common/base/failure.hpp"
#include "milter/protocol/in_flight.hpp"
#include "milter/protocol/macros.hpp"
#include "milter/protocol/steps.hpp"

namespace mailweir {
namespace {

// libmilter drops a reply that is much longer than this, code and all. Only doubled percent signs can make one so long.
constexpr std::size_t max_reply_length = 900;

// The steps of a connection are settled before its client is known, and rules that only refuse need no content. Once
// local mail has had to be tempfailed for lack of it, connections ask for it for this long. Postfix offers the
// mail again at the next submission, or within a minute.
constexpr std::chrono::minutes content_for_local_mail(5);

struct Connection {
    unsigned long steps = 0;  // as negotiated
    std::string client;
    std::string client_name;
    std::string helo;
    // Kept past the end of the message until the MTA speaks again, as only that shows that it has the verdict.
    InFlight::Pass under_way{nullptr, nullptr};
    std::optional<Transaction> transaction;
};

// Owns all connections, since libmilter never closes those that are open at a stop.
class Connections {
public:
    Connection* open() {
        auto connection = std::make_unique<Connection>();
        Connection* const address = connection.get();
        const std::scoped_lock lock(mutex_);
        open_.emplace(address, std::move(connection));
        return address;
    }

    // The caller destroys the connection, outside the lock, since that may remove a file.
    std::unique_ptr<Connection> close(const Connection& connection) {
        const std::scoped_lock lock(mutex_);
        return std::move(open_.extract(&connection).mapped());
    }

private:
    std::mutex mutex_;
    std::map<const Connection*, std::unique_ptr<Connection>> open_;
};

// The callbacks' shared state. It is global because libmilter passes them only a pointer for each connection.
struct Registration {
    const MilterServices* services = nullptr;
    bool on_unix_socket = false;
    InFlight in_flight;
    Connections connections;
    std::atomic<std::chrono::steady_clock::time_point> needs_content_until{};
};

// Never destroyed, since libmilter's threads run until the process is gone.
Registration& registration() {
    static auto* const instance = new Registration;
    return *instance;
}

Arguments arguments_of(char** list) {
    std::size_t count = 0;
    while (list[count] != nullptr) ++count;
    return {list, count};
}

sfsistat refuse(SMFICTX* context, Refusal refusal) {
    // Both MTAs take the text for a format, and a single % makes Sendmail turn a tempfail into a reject.
    std::string text;
    for (const char c : refusal.text)
        if (text.size() < max_reply_length) text.append(c == '%' ? 2 : 1, c);
    smfi_setreply(context, std::to_string(refusal.code).data(), refusal.status.data(), text.data());
    return refusal.code >= 500 ? SMFIS_REJECT : SMFIS_TEMPFAIL;
}

sfsistat answer(SMFICTX* context, std::optional<Refusal> refusal) {
    return refusal ? refuse(context, std::move(*refusal)) : SMFIS_CONTINUE;
}

// Runs one step. An exception ends the transaction, so a message with a piece missing can only be tempfailed.
template <class Step>
sfsistat guarded(SMFICTX* context, Step step) noexcept {
    const InFlight::Pass running = registration().in_flight.begin_callback();
    if (!running) return SMFIS_TEMPFAIL;
    auto* connection = static_cast<Connection*>(smfi_getpriv(context));
    try {
        if (connection == nullptr) {
            connection = registration().connections.open();
            smfi_setpriv(context, connection);
        }
        return step(*connection);
    } catch (const std::exception& error) {
        if (connection != nullptr) connection->transaction.reset();
        registration().services->log.about(Macros(context).queue_id()).error("tempfail", {{"reason", error.what()}});
        registration().services->stats.count_refusal({.code = 451});
        return SMFIS_TEMPFAIL;
    }
}

// Where the flag was negotiated, the MTA expects no reply.
sfsistat unless_unanswered(SMFICTX* context, unsigned long no_reply_flag, sfsistat reply) noexcept {
    const auto* connection = static_cast<const Connection*>(smfi_getpriv(context));
    return connection != nullptr && (connection->steps & no_reply_flag) != 0 ? SMFIS_NOREPLY : reply;
}

// Runs a step at which the milter only takes note, and never refuses.
template <class Step>
sfsistat noted(SMFICTX* context, unsigned long no_reply_flag, Step step) noexcept {
    guarded(context, [&](Connection& connection) {
        step(connection);
        return SMFIS_CONTINUE;
    });
    return unless_unanswered(context, no_reply_flag, SMFIS_CONTINUE);
}

Refusal refusal_for_stopping() {
    return {.code = 451, .status = "4.3.2", .text = "The rate limiter is stopping; try again shortly"};
}

sfsistat on_negotiate(SMFICTX* context, unsigned long actions_offered, unsigned long steps_offered,
                      unsigned long /*unused*/, unsigned long /*unused*/, unsigned long* actions, unsigned long* steps,
                      unsigned long* reserved, unsigned long* also_reserved) {
    return guarded(context, [&](Connection& connection) {
        const MilterServices& services = *registration().services;
        Needs needs = Needs::of(*services.limiter.rules());
        // Released mail may come back by a listener that wrongly runs this milter, and only a header reveals that.
        needs.headers |= !services.spool.quota().is_empty();
        needs.content |= services.test_mail.is_expecting();
        needs.content |= std::chrono::steady_clock::now() < registration().needs_content_until.load();
        *steps = connection.steps = steps_offered & steps_for(needs, registration().on_unix_socket);
        *actions = actions_offered & (SMFIF_DELRCPT | SMFIF_SETSYMLIST);
        *reserved = *also_reserved = 0;
        if ((*actions & SMFIF_SETSYMLIST) != 0) Macros(context).request();
        return SMFIS_CONTINUE;
    });
}

sfsistat on_connect(SMFICTX* context, char* name, sockaddr* address) {
    return noted(context, SMFIP_NR_CONN, [&](Connection& connection) {
        std::array<char, NI_MAXHOST> text{};
        if (address != nullptr && (address->sa_family == AF_INET || address->sa_family == AF_INET6))
            ::getnameinfo(address, address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6),
                          text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
        connection.client = text.data();
        connection.client_name = name;
        connection.helo.clear();
    });
}

sfsistat on_helo(SMFICTX* context, char* name) {
    return noted(context, SMFIP_NR_HELO, [&](Connection& connection) { connection.helo = name; });
}

Envelope client_envelope(SMFICTX* context, const Connection& connection) {
    Envelope envelope{
        .message = {.client = connection.client}, .client_name = connection.client_name, .helo = connection.helo};
    Macros(context).complete(envelope);
    return envelope;
}

sfsistat on_mail(SMFICTX* context, char** arguments) {
    const sfsistat reply = guarded(context, [&](Connection& connection) {
        const Needs met = needs_met_by(connection.steps);
        connection.transaction.reset();
        connection.under_way = registration().in_flight.begin_message();
        if (!connection.under_way) return met.answer_to_mail ? refuse(context, refusal_for_stopping()) : SMFIS_CONTINUE;
        Transaction& transaction = connection.transaction.emplace(
            *registration().services, met, client_envelope(context, connection), arguments_of(arguments));
        return answer(context, transaction.check_sender());
    });
    return unless_unanswered(context, SMFIP_NR_MAIL, reply);
}

sfsistat on_rcpt(SMFICTX* context, char** arguments) {
    const sfsistat reply = guarded(context, [&](Connection& connection) {
        if (!connection.transaction) return SMFIS_TEMPFAIL;
        const Macros macros(context);
        connection.transaction->set_queue_id(macros.queue_id());
        return answer(context, connection.transaction->add_recipient(arguments_of(arguments), macros.target(),
                                                                     macros.destination()));
    });
    return unless_unanswered(context, SMFIP_NR_RCPT, reply);
}

sfsistat on_header(SMFICTX* context, char* name, char* value) {
    return noted(context, SMFIP_NR_HDR, [&](Connection& connection) {
        if (!connection.transaction) return;
        if ((connection.steps & SMFIP_HDR_LEADSPC) != 0)
            connection.transaction->add_header(name, value);
        else
            connection.transaction->add_header(name, std::string(" ") + value);
    });
}

sfsistat on_body(SMFICTX* context, unsigned char* bytes, std::size_t length) {
    return noted(context, SMFIP_NR_BODY, [&](Connection& connection) {
        if (connection.transaction) connection.transaction->add_body({reinterpret_cast<const char*>(bytes), length});
    });
}

sfsistat on_end_of_message(SMFICTX* context) {
    return guarded(context, [&](Connection& connection) {
        if (!connection.under_way) return refuse(context, refusal_for_stopping());
        if (!connection.transaction) return SMFIS_TEMPFAIL;
        connection.transaction->set_queue_id(Macros(context).queue_id());
        Transaction::Ending ending = connection.transaction->end(registration().services->clock(), Macros(context));
        connection.transaction.reset();
        if (ending.lacked_content)
            registration().needs_content_until = std::chrono::steady_clock::now() + content_for_local_mail;
        for (std::string& recipient : ending.removed)
            if (smfi_delrcpt(context, recipient.data()) != MI_SUCCESS)
                throw std::runtime_error("the MTA did not take the removal of a held recipient");
        return ending.discard ? SMFIS_DISCARD : answer(context, std::move(ending.refusal));
    });
}

sfsistat on_abort(SMFICTX* context) {
    return guarded(context, [](Connection& connection) {
        connection.transaction.reset();
        connection.under_way.reset();
        return SMFIS_CONTINUE;
    });
}

sfsistat on_close(SMFICTX* context) {
    return guarded(context, [&](Connection& connection) {
        smfi_setpriv(context, nullptr);
        registration().connections.close(connection);
        return SMFIS_CONTINUE;
    });
}

}  // namespace

void register_callbacks(const MilterServices& services, bool on_unix_socket) {
    registration().services = &services;
    registration().on_unix_socket = on_unix_socket;
    std::string name = "mailweir";
    const smfiDesc description{.xxfi_name = name.data(),
                               .xxfi_version = SMFI_VERSION,
                               .xxfi_flags = SMFIF_DELRCPT,
                               .xxfi_connect = on_connect,
                               .xxfi_helo = on_helo,
                               .xxfi_envfrom = on_mail,
                               .xxfi_envrcpt = on_rcpt,
                               .xxfi_header = on_header,
                               .xxfi_body = on_body,
                               .xxfi_eom = on_end_of_message,
                               .xxfi_abort = on_abort,
                               .xxfi_close = on_close,
                               .xxfi_negotiate = on_negotiate};
    if (smfi_register(description) != MI_SUCCESS) throw Failure(EX_SOFTWARE, "libmilter is of another version");
}

void drain_callbacks() {
    registration().in_flight.drain(std::chrono::seconds(2));
}

}  // namespace mailweir
