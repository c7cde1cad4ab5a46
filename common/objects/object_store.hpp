// An ObjectStore keeps named, immutable pieces of data where all nodes can reach them: in an S3 bucket or a mounted
// directory. A shared queue keeps its messages in one. A name is "FOLDER/FILE" or "FILE".
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.hpp"

namespace mailweir {

// An empty endpoint, region or access key is taken from the usual AWS_ environment variable.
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

// Every method may be called from any thread, blocks, and throws std::runtime_error on failure. When a method returns,
// its change is durable and all nodes can see it.
class ObjectStore {
public:
    ObjectStore() = default;
    ObjectStore(const ObjectStore&) = delete;
    ObjectStore& operator=(const ObjectStore&) = delete;
    virtual ~ObjectStore() = default;

    virtual void upload(const std::string& name, const File& source) = 0;
    // Returns false if there is no such object.
    virtual bool download(const std::string& name, const File& sink) = 0;
    virtual void write(const std::string& name, std::string_view bytes) = 0;
    virtual std::optional<std::string> read(const std::string& name) = 0;
    virtual bool has(const std::string& name) = 0;
    virtual void remove(const std::string& name) = 0;
    // Calls `visit` with the names of the folder's files, a batch at a time and in any order.
    virtual void list(const std::string& folder, const std::function<void(const std::vector<std::string>&)>& visit) = 0;
};

std::unique_ptr<ObjectStore> open_folder_store(const Path& folder);

// Throws Failure if the credentials are missing, or both the endpoint and the region. A request ends early when
// `is_wanted` returns false.
std::unique_ptr<ObjectStore> open_s3_store(S3Settings settings, std::function<bool()> is_wanted);

}  // namespace mailweir
