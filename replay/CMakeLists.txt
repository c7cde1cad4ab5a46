add_library(mailweir_replay STATIC
    simulation/demand.cpp
    simulation/distribution.cpp
    simulation/peak_finder.cpp
    simulation/queue_model.cpp
    simulation/simulation.cpp
    simulation/tally.cpp
    run/read_logs.cpp
    run/replay.cpp
    suggest/advice.cpp
    suggest/suggest.cpp
    suggest/suggested_rules.cpp
)
embed_text(replay/suggest/packaged_config.hpp packaged_config ../dist/mailweir.toml)
target_link_libraries(mailweir_replay PUBLIC mailweir_config)
