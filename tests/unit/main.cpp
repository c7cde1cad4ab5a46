#define BOOST_TEST_MODULE mailweir
#include <boost/test/unit_test.hpp>

#include "common/base/log.hpp"

namespace {

struct QuietLog {
    QuietLog() { mailweir::configure_log({.level = mailweir::LogLevel::error}); }
};

}  // namespace

BOOST_TEST_GLOBAL_FIXTURE(QuietLog);
