// The kinds of error that reach a person.
#pragma once

#include <sysexits.h>

#include <stdexcept>
#include <string>

namespace mailweir {

// A typed value is wrong. Whoever knows where it was typed adds the place.
class BadValue : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// A connection is of no more use: it broke or timed out, or its peer talks nonsense.
class StreamError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// A connection could not be made because the socket is not there, or no server is behind it.
class NobodyListens : public StreamError {
public:
    using StreamError::StreamError;
};

// A stored file is not what was written.
class DamagedFile : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// A command cannot go on. The code is from sysexits.h.
class Failure : public std::runtime_error {
public:
    Failure(int exit_code, const std::string& what) : std::runtime_error(what), exit_code_(exit_code) {}
    [[nodiscard]] int exit_code() const { return exit_code_; }

private:
    int exit_code_;
};

}  // namespace mailweir
