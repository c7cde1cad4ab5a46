// Prints the history, the audit, and tokens and accounts as text on standard output, with control characters escaped.
#pragma once

#include "admin/access/credentials.hpp"
#include "admin/records/record_admin.hpp"

namespace mailweir {

void print_history(const std::vector<HistoryEvent>& events);
void print_audit(const std::vector<AuditEntry>& entries);
void print_credentials(const std::vector<Credential>& credentials);
void print_new_credential(const NewCredential& made);

}  // namespace mailweir
