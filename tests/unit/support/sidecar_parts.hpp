// SidecarParts are the sidecar's real Engine, with stand-ins for the sockets on either side of it.
#pragma once

#include <deque>

#include "delayq/backend/local/local_intake.hpp"
#include "delayq/backend/local/local_message_store.hpp"
#include "delayq/service/engine.hpp"
#include "delayq/service/queue_command_handler.hpp"

namespace mailweir::test {

// The milter's control socket. It answers at once, unless it is slow.
struct DirectPeer final : AsyncControlPeer {
    struct Request {
        std::string name;
        std::string record;
        OnReply on_reply;
    };

    void send(std::string_view name, std::string_view record, OnReply on_reply) override {
        const Failure not_running(EX_UNAVAILABLE, "down");
        if (down && waiting.empty()) return on_reply("", &not_running);
        if (name == AskReleases::name) ++asks;
        waiting.push_back({std::string(name), std::string(record), std::move(on_reply)});
        if (!slow) answer_all();
    }

    void answer_one() {
        const Request request = std::move(waiting.front());
        waiting.pop_front();
        request.on_reply(carry_out(request), nullptr);
    }

    void answer_all() {
        while (!waiting.empty()) answer_one();
    }

    // The sidecar gives up on all that it waits for. Returns those requests, which the milter may still carry out.
    std::deque<Request> time_out() {
        const Failure no_answer(EX_TEMPFAIL, "timed out");
        std::deque<Request> lost = std::exchange(waiting, {});
        for (const Request& request : lost) request.on_reply("", &no_answer);
        return lost;
    }

    std::string carry_out(const Request& request) { return handlers.find(request.name)->second(request.record); }

    ControlHandlers handlers;
    std::deque<Request> waiting;
    bool down = false;
    bool slow = false;
    int asks = 0;
};

// A relay whose deliveries stay under way until the test answers them.
struct StandingRelay final : Relays {
    explicit StandingRelay(Dispatcher& of) : dispatcher(of) {}

    void start_deliveries(TimePoint now) override {
        const auto round = dispatcher.collect(now);
        if (!round) return;
        started.insert(started.end(), round->started.begin(), round->started.end());
        needs_connection = needs_connection || !round->routes_needing_connection.empty();
    }

    bool dispatch(TimePoint now) override {
        if (dispatcher.is_asking()) return false;
        const std::size_t ready = connections - std::min(connections, started.size());
        const bool more = dispatcher.take_turns(route, {ready, needs_connection ? 0 : checks}, now).more;
        dispatcher.ask();
        return more || dispatcher.has_answers();
    }

    Dispatcher& dispatcher;
    std::string route;
    std::size_t connections = 0;
    std::size_t checks = 0;
    bool needs_connection = false;
    std::deque<std::shared_ptr<const Delivery>> started;
};

// Messages in the spool, under either schedule.
struct SidecarParts final : Backend {
    SidecarParts(const StateDir& state, const QueueSettings& settings, std::unique_ptr<Schedule> schedule,
                 AsyncControlPeer& milter)
        : follows_crash(std::filesystem::exists(state.attempts())),
          held(state, settings, std::make_unique<LocalMessageStore>(state), std::move(schedule)),
          engine(*this, milter, state.attempts(), [] {}) {
        if (follows_crash) intake.drop_entries_without_files();
        engine.lift_budgets();
    }

    Queue& queue() override { return held; }
    void start(EventLoop& /*loop*/, std::function<void()> /*on_change*/) override {}
    bool take_new_mail() override { return intake.take_new(); }
    bool sweep() override { return intake.sweep(); }

    bool follows_crash;
    Queue held;
    LocalIntake intake{held};
    Engine engine;
    Dispatcher& dispatcher = engine.dispatcher();
    StandingRelay relay{dispatcher};
    QueueCommandHandler commands{held, {}};
};

}  // namespace mailweir::test
