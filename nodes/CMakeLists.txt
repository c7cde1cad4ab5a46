add_library(mailweir_nodes STATIC
    mailbox.cpp
    node_service.cpp
    nodes.cpp
    roster.cpp
)
target_link_libraries(mailweir_nodes PUBLIC mailweir_access mailweir_network)
embed_text(nodes/mailbox_script.hpp mailbox_script mailbox.lua)
