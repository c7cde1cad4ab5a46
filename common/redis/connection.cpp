#include "common/redis/connection.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "common/net/stream.hpp"

namespace mailweir {

// The loop only opens the connection. After that, one caller at a time sends the commands that are queued, and one
// reads the replies for all until it has its own. Neither holds the mutex meanwhile.
class RedisConnection::Link {
public:
    explicit Link(Endpoint server) : server_(std::move(server)), name_("Redis at " + server_.text()) {}

    Task<void> open(boost::asio::any_io_executor executor, std::optional<TlsTrust> tls,
                    std::vector<std::string> greeting) {
        constexpr Duration timeout = std::chrono::seconds(2);
        Stream stream(executor, name_);
        co_await stream.connect(server_, timeout);
        if (tls) co_await stream.start_tls(server_.host, *tls, timeout);
        stream.expire_in(timeout);
        for (const std::string& command : greeting) {
            co_await stream.send(command);
            std::optional<RedisReply> reply;
            while (!(reply = parser_.next())) parser_.feed(co_await stream.receive());
            // An unknown command is echoed with its arguments, and one of those may be the password.
            if (reply->is_error) throw StreamError(saying(reply->text.substr(0, reply->text.find(", with args"))));
        }
        const std::scoped_lock lock(mutex_);
        if (trouble_.empty()) stream_ = stream.detach();
        opened_.notify_all();
    }

    RedisReply ask(std::string_view commands, std::size_t count, Deadline deadline) {
        const auto call = std::make_shared<Call>(count);
        Lock lock(mutex_);
        // A connection that is still opening may serve a later call.
        if (!opened_.wait_until(lock, deadline, [&] { return stream_ || !trouble_.empty(); })) throw RedisError(late());
        if (!trouble_.empty()) throw RedisError(trouble_);
        unanswered_.push_back(call);
        unsent_ += commands;
        Calls to_wake;
        try {
            if (!is_sending_) send_queued(lock, deadline);
            while (call->replies_due > 0 && trouble_.empty()) {
                if (std::chrono::steady_clock::now() >= deadline) throw StreamError(late());
                if (is_reading_)
                    call->woken.wait_until(lock, deadline);
                else
                    read_replies(lock, *call, deadline, to_wake);
            }
        } catch (const std::exception& error) {
            if (!lock) lock.lock();
            break_off(error.what());
        }
        const std::string trouble = call->replies_due > 0 ? trouble_ : "";
        lock.unlock();
        wake(to_wake);
        if (!trouble.empty()) throw RedisError(trouble);
        return std::move(call->reply);
    }

    void close(const std::string& why) {
        const std::scoped_lock lock(mutex_);
        break_off(why);
    }

    // Nobody reads an idle connection, so only a look shows that the server has closed it.
    bool is_broken() {
        const std::scoped_lock lock(mutex_);
        if (trouble_.empty() && stream_ && unanswered_.empty() && !is_reading_) {
            try {
                if (const std::string_view bytes = stream_->receive_without_waiting(); !bytes.empty())
                    break_off(saying(bytes));
            } catch (const StreamError& error) {
                break_off(error.what());
            }
        }
        return !trouble_.empty();
    }

private:
    struct Call {
        explicit Call(std::size_t count) : replies_due(count) {}

        std::size_t replies_due;
        RedisReply reply;
        std::condition_variable woken;
    };
    using Calls = std::vector<std::shared_ptr<Call>>;
    using Lock = std::unique_lock<std::mutex>;

    [[nodiscard]] std::string late() const { return name_ + " has not answered in time"; }
    [[nodiscard]] std::string saying(std::string_view words) const {
        return name_ + " says: " + printable_ascii(words, 200);
    }

    // Call it without the mutex, or each would wake only to wait for that.
    static void wake(const Calls& calls) {
        for (const auto& call : calls) call->woken.notify_one();
    }

    // The commands that are queued during one write go out together in the next.
    void send_queued(Lock& lock, Deadline deadline) {
        is_sending_ = true;
        while (!unsent_.empty()) {
            const std::string bytes = std::exchange(unsent_, {});
            lock.unlock();
            if (!stream_->send(bytes, deadline)) throw StreamError(late());
            lock.lock();
        }
        is_sending_ = false;
    }

    // Reads until the deadline, or until this call is answered. Leaves in `to_wake` the calls that are yet to be woken.
    void read_replies(Lock& lock, const Call& own, Deadline deadline, Calls& to_wake) {
        is_reading_ = true;
        while (own.replies_due > 0 && trouble_.empty() && std::chrono::steady_clock::now() < deadline) {
            lock.unlock();
            wake(std::exchange(to_wake, {}));
            if (const std::string_view bytes = stream_->receive(deadline); !bytes.empty()) parser_.feed(bytes);
            lock.lock();
            while (auto reply = parser_.next()) hand_over(std::move(*reply), to_wake);
        }
        is_reading_ = false;
        // The last in line reads next, since it can do so for the longest.
        if (!unanswered_.empty()) to_wake.push_back(unanswered_.back());
    }

    void hand_over(RedisReply reply, Calls& answered) {
        if (unanswered_.empty()) throw StreamError(saying(reply.text));
        if (--unanswered_.front()->replies_due > 0) return;
        unanswered_.front()->reply = std::move(reply);
        answered.push_back(std::move(unanswered_.front()));
        unanswered_.pop_front();
    }

    void break_off(const std::string& why) {
        if (!trouble_.empty()) return;
        trouble_ = why;
        unsent_.clear();
        for (const auto& call : std::exchange(unanswered_, {})) call->woken.notify_one();
        opened_.notify_all();
        if (stream_) stream_->shut_down();
    }

    Endpoint server_;
    std::string name_;
    RedisParser parser_;  // the reader's

    std::mutex mutex_;
    std::condition_variable opened_;
    std::unique_ptr<DirectStream> stream_;  // set once
    std::deque<std::shared_ptr<Call>> unanswered_;
    std::string unsent_;
    bool is_sending_ = false;
    bool is_reading_ = false;
    std::string trouble_;
};

RedisConnection::RedisConnection(EventLoop& loop, Endpoint server, std::optional<TlsTrust> tls,
                                 std::vector<std::string> greeting)
    : link_(std::make_shared<Link>(std::move(server))) {
    boost::asio::co_spawn(loop.context(),
                          link_->open(loop.context().get_executor(), std::move(tls), std::move(greeting)),
                          [link = link_](const std::exception_ptr& failure) {
                              try {
                                  if (failure) std::rethrow_exception(failure);
                              } catch (const std::exception& error) {
                                  link->close(error.what());
                              }
                          });
}

// NOLINTNEXTLINE(bugprone-exception-escape): only for want of memory
RedisConnection::~RedisConnection() {
    link_->close("the connection is no longer wanted");
}

RedisReply RedisConnection::ask(std::string_view commands, std::size_t count, Deadline deadline) {
    return link_->ask(commands, count, deadline);
}

bool RedisConnection::is_broken() const {
    return link_->is_broken();
}

}  // namespace mailweir
