// The part of the benchmark that Python is too slow for. It prints its figures as JSON.
//
// usage: workload load|decisions|keys|backlog|history SETTINGS-IN-JSON
#include "tests/bench/workload.hpp"

#include <sysexits.h>

#include <iostream>
#include <map>

int main(int argc, char** argv) try {
    using namespace mailweir::bench;
    const std::map<std::string_view, Json (*)(const Json&)> jobs{{"load", send_load},
                                                                 {"decisions", time_decisions},
                                                                 {"keys", weigh_keys},
                                                                 {"backlog", write_backlog},
                                                                 {"history", write_history}};
    if (argc != 3 || !jobs.contains(argv[1])) return EX_USAGE;
    std::cout << jobs.at(argv[1])(Json::parse(argv[2])) << '\n';
    return EX_OK;
} catch (const std::exception& error) {
    std::cerr << "workload: " << error.what() << '\n';
    return EX_SOFTWARE;
}
