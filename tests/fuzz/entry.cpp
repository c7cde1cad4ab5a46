// libFuzzer's entry point, for the parser that MAILWEIR_FUZZ names.
#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/parsers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
    static const auto& parser =
        mailweir::fuzz::parsers().at(std::getenv("MAILWEIR_FUZZ"));  // NOLINT(concurrency-mt-unsafe)
    parser({reinterpret_cast<const char*>(bytes), size});
    return 0;
}
