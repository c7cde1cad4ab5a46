// The exceptions whose text is shown to an operator. The type tells a catcher what kind of thing went wrong.
#pragma once

#include <sysexits.h>

#include <stdexcept>
#include <string>

namespace mailweir {

// A value cannot be parsed or is out of range. The catcher, which knows where the value came from, adds the place.
class BadValue : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// A connection cannot be used any more: it broke or timed out, or its peer violated the protocol.
class StreamError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// A connection could not be made because the socket is not there, or no server is behind it.
class NobodyListens : public StreamError {
public:
    using StreamError::StreamError;
};

// A stored file does not hold what was written to it.
class DamagedFile : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// A command cannot go on, and exits with this code from sysexits.h.
class Failure : public std::runtime_error {
public:
    Failure(int exit_code, const std::string& what) : std::runtime_error(what), exit_code_(exit_code) {}
    [[nodiscard]] int exit_code() const { return exit_code_; }
    // Whether a process or a store is down or does not answer, so that the same request may work later.
    [[nodiscard]] bool is_outage() const { return exit_code_ == EX_UNAVAILABLE || exit_code_ == EX_TEMPFAIL; }

private:
    int exit_code_;
};

}  // namespace mailweir
