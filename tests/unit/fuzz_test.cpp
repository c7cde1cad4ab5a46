// The short form of tests/fuzz/run: each seed, and seeded mutations of it.
#include <random>

#include "common/base/text.hpp"
#include "tests/fuzz/parsers.hpp"
#include "tests/unit/support/basics.hpp"

namespace mailweir::test {

BOOST_AUTO_TEST_CASE(no_parser_is_upset_by_mutations_of_its_seeds) {
    std::mt19937 random(1);
    for (const auto& [name, parse] : fuzz::parsers()) {
        const std::set<Path> seeds(
            std::filesystem::directory_iterator(Path(MAILWEIR_CHECKOUT) / "tests/fuzz/seeds" / name), {});
        BOOST_TEST(!seeds.empty());
        for (const Path& file : seeds) {
            const std::string seed = read_file(file);
            std::string input = seed;
            for (int round = 1; round <= 300; ++round) {
                const auto run = [&, &parser = parse] { parser(input); };
                BOOST_TEST_REQUIRE(error_of(run) == "", name << " on " << in_quotes(input));
                if (round % 10 == 0) input = seed;
                const std::string piece = random() % 2 == 0 ? seed.substr(random() % seed.size(), random() % 9)
                                                            : std::string(1, static_cast<char>(random()));
                input.replace(random() % (input.size() + 1), random() % 3, piece);
            }
        }
    }
}

}  // namespace mailweir::test
