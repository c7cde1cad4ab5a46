// One connection of an MTA to a rate limiter. Trouble is thrown.
#pragma once

#include <functional>
#include <string>

#include "common/base/file.hpp"

namespace mailweir::bench {

struct Mail {
    std::string sender;
    std::string login;
    std::string id;
    std::string_view chunk;  // of the body, which repeats it
    std::size_t chunks = 1;
    std::function<void()> before_end;
};

class Wire {
public:
    // A Unix socket's path, or a port on 127.0.0.1.
    explicit Wire(const std::string& address);

    void queue(std::string_view bytes) { output_ += bytes; }
    void flush();
    // Both flush first.
    std::string read(std::size_t length);
    std::string read_through(std::string_view end);

private:
    void receive();

    Descriptor socket_;
    std::string input_;
    std::string output_;
};

// As Postfix does, it leaves out the steps that the milter has declined, and sends those without a reply together.
class MilterClient {
public:
    explicit MilterClient(const std::string& address);

    // Returns "accept", "hold" or "refuse".
    std::string send(const Mail& mail);
    void quit();

private:
    void queue(char command, std::string_view data);
    std::string reply();
    void step(char command, std::string_view data, unsigned long declined, unsigned long unanswered);

    Wire wire_;
    unsigned long steps_ = 0;
    char verdict_ = 0;
};

// Postfix's policy protocol: one request for each recipient.
class PolicyClient {
public:
    explicit PolicyClient(const std::string& address) : wire_(address) {}

    std::string send(const Mail& mail);
    void quit() {}

private:
    Wire wire_;
};

}  // namespace mailweir::bench
