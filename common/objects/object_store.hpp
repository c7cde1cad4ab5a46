// Named, immutable pieces of data that all nodes can reach. A name is "FOLDER/FILE" or "FILE".
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.hpp"

namespace mailweir {

// What is empty is taken from the usual environment variable.
struct S3Settings {
    std::string bucket;
    std::string path;  // empty, or ending in "/"
    std::string endpoint;
    std::string region;
    std::string access_key_id;
    std::string secret_access_key;
    Path ca_file;

    bool operator==(const S3Settings&) const = default;
};

// Every method may be called from any thread, blocks, and throws std::runtime_error. A change is durable, and seen by
// all, when it returns.
class ObjectStore {
public:
    ObjectStore() = default;
    ObjectStore(const ObjectStore&) = delete;
    ObjectStore& operator=(const ObjectStore&) = delete;
    virtual ~ObjectStore() = default;

    virtual void upload(const std::string& name, const File& source) = 0;
    // False if there is none.
    virtual bool download(const std::string& name, const File& sink) = 0;
    virtual void write(const std::string& name, std::string_view bytes) = 0;
    virtual std::optional<std::string> read(const std::string& name) = 0;
    virtual bool has(const std::string& name) = 0;
    virtual void remove(const std::string& name) = 0;
    // The files in a folder, some at a time, in any order.
    virtual void list(const std::string& folder, const std::function<void(const std::vector<std::string>&)>& visit) = 0;
};

std::unique_ptr<ObjectStore> open_folder_store(const Path& folder);

// Throws Failure if there are no credentials. A request ends early when `is_wanted` says no.
std::unique_ptr<ObjectStore> open_s3_store(S3Settings settings, std::function<bool()> is_wanted);

}  // namespace mailweir
