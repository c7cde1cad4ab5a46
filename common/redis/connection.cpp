#include "common/redis/connection.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "common/net/stream.hpp"

namespace mailweir {

// Only the loop's thread touches the stream. The mutex guards everything else.
class RedisConnection::Link : public std::enable_shared_from_this<Link> {
public:
    Link(boost::asio::io_context& context, Endpoint server)
        : context_(context),
          server_(std::move(server)),
          stream_(context.get_executor(), "Redis at " + server_.text()) {}

    void start(std::optional<TlsTrust> tls, std::vector<std::string> greeting) {
        spawn(read_replies(std::move(tls), std::move(greeting)));
    }

    RedisReply ask(std::string commands, std::size_t count, Deadline deadline) {
        Call call{std::move(commands), count};
        std::unique_lock lock(mutex_);
        if (!trouble_.empty()) throw RedisError(trouble_);
        unsent_.push_back(&call);
        start_writing();
        call.answered.wait_until(lock, deadline, [&] { return call.replies_due == 0 || !trouble_.empty(); });
        if (call.replies_due == 0) return std::move(call.reply);

        const std::string late = "Redis at " + server_.text() + " has not answered in time";
        // A connection that is still opening may serve a later call.
        if (std::erase(unsent_, &call) == 0 || is_open_) break_off(late);
        throw RedisError(trouble_.empty() ? late : trouble_);
    }

    void close(const std::string& why) {
        const std::scoped_lock lock(mutex_);
        break_off(why);
    }

    bool is_broken() const {
        const std::scoped_lock lock(mutex_);
        return !trouble_.empty();
    }

private:
    struct Call {
        std::string commands;
        std::size_t replies_due;
        RedisReply reply;
        std::condition_variable answered;
    };

    void spawn(Task<void> task) {
        boost::asio::co_spawn(context_, std::move(task),
                              [self = shared_from_this()](const std::exception_ptr& failure) {
                                  try {
                                      if (failure) std::rethrow_exception(failure);
                                  } catch (const std::exception& error) {
                                      self->close(error.what());
                                      self->stream_.close();
                                  }
                              });
    }

    void break_off(const std::string& why) {
        if (!trouble_.empty()) return;
        trouble_ = why;
        for (std::deque<Call*>* calls : {&unsent_, &sent_})
            for (Call* call : std::exchange(*calls, {})) call->answered.notify_one();
        boost::asio::post(context_, [self = shared_from_this()] { self->stream_.close(); });
    }

    void start_writing() {
        if (!is_open_ || std::exchange(is_writing_, true)) return;
        // Posted, because on the loop's own thread a spawned task would begin at once, while the mutex is held.
        boost::asio::post(context_, [self = shared_from_this()] { self->spawn(self->write_commands()); });
    }

    // The commands that are queued during one write go out together in the next.
    Task<void> write_commands() {
        for (std::string bytes = take_unsent(); !bytes.empty(); bytes = take_unsent())
            co_await stream_.send(std::move(bytes));
    }

    std::string take_unsent() {
        const std::scoped_lock lock(mutex_);
        std::string bytes;
        for (; !unsent_.empty(); unsent_.pop_front()) bytes += sent_.emplace_back(unsent_.front())->commands;
        is_writing_ = !bytes.empty();
        return bytes;
    }

    Task<RedisReply> receive() {
        for (;;) {
            if (auto reply = parser_.next()) co_return std::move(*reply);
            parser_.feed(co_await stream_.receive());
        }
    }

    Task<void> read_replies(std::optional<TlsTrust> tls, std::vector<std::string> greeting) {
        constexpr Duration timeout = std::chrono::seconds(2);
        co_await stream_.connect(server_, timeout);
        if (tls) co_await stream_.start_tls(server_.host, *tls, timeout);
        stream_.expire_in(timeout);
        for (const std::string& command : greeting) {
            co_await stream_.send(command);
            const RedisReply reply = co_await receive();
            // An unknown command is echoed with its arguments, and one of those may be the password.
            const std::string said = reply.text.substr(0, reply.text.find(", with args"));
            if (reply.is_error)
                throw StreamError("Redis at " + server_.text() + " says: " + printable_ascii(said, 200));
        }
        stream_.expire_never();
        begin_service();
        for (;;) hand_over(co_await receive());
    }

    void begin_service() {
        const std::scoped_lock lock(mutex_);
        if (!trouble_.empty()) throw StreamError(trouble_);
        is_open_ = true;
        start_writing();
    }

    void hand_over(RedisReply reply) {
        const std::scoped_lock lock(mutex_);
        if (sent_.empty())
            throw StreamError("Redis at " + server_.text() + " says: " + printable_ascii(reply.text, 200));
        Call& call = *sent_.front();
        if (--call.replies_due > 0) return;
        call.reply = std::move(reply);
        call.answered.notify_one();
        sent_.pop_front();
    }

    boost::asio::io_context& context_;
    Endpoint server_;
    Stream stream_;
    RedisParser parser_;

    mutable std::mutex mutex_;
    std::deque<Call*> unsent_;  // each on the stack of a thread that waits in ask()
    std::deque<Call*> sent_;
    bool is_open_ = false;
    bool is_writing_ = false;
    std::string trouble_;
};

RedisConnection::RedisConnection(EventLoop& loop, Endpoint server, std::optional<TlsTrust> tls,
                                 std::vector<std::string> greeting)
    : link_(std::make_shared<Link>(loop.context(), std::move(server))) {
    link_->start(std::move(tls), std::move(greeting));
}

// NOLINTNEXTLINE(bugprone-exception-escape): only for want of memory
RedisConnection::~RedisConnection() {
    link_->close("the connection is no longer wanted");
}

RedisReply RedisConnection::ask(std::string commands, std::size_t count, Deadline deadline) {
    return link_->ask(std::move(commands), count, deadline);
}

bool RedisConnection::is_broken() const {
    return link_->is_broken();
}

}  // namespace mailweir
