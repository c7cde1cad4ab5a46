// Prints the history, the audit, and tokens and accounts as text on standard output, with control characters escaped.
#pragma once

#include "admin/access/credential_admin.hpp"
#include "admin/records/trace_admin.hpp"

namespace mailweir {

void print_history(const std::vector<OfNode<HistoryEvent>>& events);
void print_fates(const std::vector<RecipientFate>& fates);
void print_audit(const std::vector<OfNode<AuditEntry>>& entries);
void print_credentials(const std::vector<Credential>& credentials);
void print_new_credential(const NewCredential& made);

}  // namespace mailweir
