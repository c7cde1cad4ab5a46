// The EntryCache keeps the entries that a local schedule has read last, since a release reads its entry four times.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "delayq/backend/local/schedule_table.hpp"

namespace mailweir {

class EntryCache {
public:
    // Returns null if it is not here. The entry lasts until the next change of the cache.
    [[nodiscard]] const StoredEntry* find(const std::string& id) const {
        const auto found = entries_.find(id);
        return found == entries_.end() ? nullptr : &found->second;
    }

    const StoredEntry* add(StoredEntry stored) {
        constexpr Bytes max_size = 1U << 20U;
        if (added_size_ > max_size) entries_.clear();
        added_size_ = stored.stored_size + (entries_.empty() ? 0 : added_size_);
        std::string id = stored.entry.id();
        return &entries_.emplace(std::move(id), std::move(stored)).first->second;
    }

    void erase(const std::string& id) { entries_.erase(id); }
    void clear() { entries_.clear(); }

private:
    std::map<std::string, StoredEntry> entries_;
    Bytes added_size_ = 0;  // since it was last empty
};

}  // namespace mailweir
