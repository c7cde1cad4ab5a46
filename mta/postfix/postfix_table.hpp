// Lists the rules in one of Postfix's lookup tables, so that setup and doctor know which actions a site uses, such as
// FILTER or BCC. It reads only tables that are text; for hash: and the like, that is the file from which postmap makes
// them. It never looks up a key: that is left to Postfix.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace mailweir {

struct TableRule {
    std::string place;    // "/etc/postfix/header_checks line 3"
    std::string pattern;  // or key
    std::string action;   // the result's first word, in lower case
    std::string text;     // the rest of the result
    std::string result;   // all of it, as it is written

    // FILTER, HOLD, REDIRECT, BCC and DISCARD decide where a message goes.
    [[nodiscard]] bool routes() const;
};

// The table is "type:name". Nothing if it is not text that can be read, as a database is not.
std::optional<std::vector<TableRule>> rules_in_table(std::string_view table);

// Of all that can be read among a list of tables.
std::vector<TableRule> rules_in_tables(std::string_view list);

}  // namespace mailweir
