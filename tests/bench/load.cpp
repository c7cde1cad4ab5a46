#include <atomic>
#include <future>
#include <latch>
#include <map>

#include "tests/bench/mta_side.hpp"
#include "tests/bench/workload.hpp"

namespace mailweir::bench {
namespace {

using Verdicts = std::map<std::string, std::size_t>;

class Load {
public:
    explicit Load(const Json& settings)
        : address_(settings.at("address")),
          clients_(settings.at("clients")),
          messages_(settings.at("messages")),
          first_id_(settings.value("first", 0U)),
          senders_(settings.at("senders")),
          size_(settings.at("size")),
          chunk_(lines_of_text(std::min<std::size_t>(size_, 65535))),
          all_at_once_(settings.value("all_at_once", false)),
          has_logins_(settings.value("logins", true)) {}

    template <class Client>
    Json run(std::size_t per_connection) {
        const auto start = std::chrono::steady_clock::now();
        std::vector<std::future<Verdicts>> clients;
        for (std::size_t i = 0; i < clients_; ++i)
            clients.push_back(std::async(std::launch::async, [&] { return send_share<Client>(per_connection); }));
        Verdicts verdicts{{"accept", 0}, {"hold", 0}, {"refuse", 0}};
        for (auto& client : clients)
            for (const auto& [verdict, count] : client.get()) verdicts[verdict] += count;
        Json figures = verdicts;
        figures["seconds"] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        return figures;
    }

private:
    template <class Client>
    Verdicts send_share(std::size_t per_connection) {
        Verdicts verdicts;
        Mail mail{.chunk = chunk_, .chunks = (size_ + chunk_.size() - 1) / chunk_.size()};
        if (all_at_once_) mail.before_end = [this] { bodies_sent_.arrive_and_wait(); };
        for (std::size_t first = next_.fetch_add(per_connection); first < messages_;
             first = next_.fetch_add(per_connection)) {
            Client client(address_);
            for (std::size_t number = first; number < std::min(first + per_connection, messages_); ++number) {
                mail.sender = sender_number(number % senders_);
                if (has_logins_) mail.login = mail.sender;
                mail.id = std::to_string(first_id_ + number);
                ++verdicts[client.send(mail)];
            }
            client.quit();
        }
        return verdicts;
    }

    std::string address_;
    std::size_t clients_;
    std::size_t messages_;
    std::size_t first_id_;  // a message's ID also makes its recipient
    std::size_t senders_;
    std::size_t size_;
    std::string chunk_;
    bool all_at_once_;  // then there is one message for each client, and none ends before all have their body sent
    bool has_logins_;
    std::latch bodies_sent_{static_cast<std::ptrdiff_t>(clients_)};
    std::atomic<std::size_t> next_ = 0;
};

}  // namespace

// Postfix opens a milter connection for each SMTP client, but keeps one to a policy server.
Json send_load(const Json& settings) {
    Load load(settings);
    return settings.value("policy", false) ? load.run<PolicyClient>(100) : load.run<MilterClient>(1);
}

}  // namespace mailweir::bench
