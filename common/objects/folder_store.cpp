// Implements ObjectStore in a directory that all nodes have mounted.
#include <fcntl.h>
#include <unistd.h>

#include "common/base/random.hpp"
#include "common/objects/object_store.hpp"

namespace mailweir {
namespace {

void copy_content(const File& source, const File& sink) {
    constexpr std::size_t piece_size = 256U << 10U;
    const std::uint64_t size = source.size();
    for (std::uint64_t at = 0; at < size; at += piece_size)
        sink.write(source.read_at(at, std::min(piece_size, size - at)));
}

class FolderStore final : public ObjectStore {
public:
    explicit FolderStore(Path root) : root_(std::move(root)) {}

    void upload(const std::string& name, const File& source) override {
        create(name, [&](const File& file) { copy_content(source, file); });
    }

    bool download(const std::string& name, const File& sink) override {
        const std::optional<File> file = open(name);
        if (file) copy_content(*file, sink);
        return file.has_value();
    }

    void write(const std::string& name, std::string_view bytes) override {
        create(name, [&](const File& file) { file.write(bytes); });
    }

    std::optional<std::string> read(const std::string& name) override {
        const std::optional<File> file = open(name);
        return file ? std::optional(file->read_at(0, file->size())) : std::nullopt;
    }

    bool has(const std::string& name) override { return open(name).has_value(); }

    void remove(const std::string& name) override {
        if (std::filesystem::remove(root_ / name)) sync_directory((root_ / name).parent_path());
    }

    void list(const std::string& folder, const std::function<void(const std::vector<std::string>&)>& visit) override {
        constexpr std::size_t batch_size = 1000;
        if (!std::filesystem::exists(root_ / folder)) return;
        std::vector<std::string> batch;
        for (const auto& file : std::filesystem::directory_iterator(root_ / folder)) {
            batch.push_back(file.path().filename());
            if (batch.size() == batch_size) visit(std::exchange(batch, {}));
        }
        visit(batch);
    }

private:
    [[nodiscard]] std::optional<File> open(const std::string& name) const {
        try {
            return File(root_ / name, O_RDONLY);
        } catch (const std::system_error& error) {
            if (error.code() != std::errc::no_such_file_or_directory) throw;
            return std::nullopt;
        }
    }

    void create(const std::string& name, const std::function<void(const File&)>& fill) const {
        // A mistyped or unmounted directory must not be made on this node's own disk.
        if (!std::filesystem::is_directory(root_)) throw std::runtime_error(root_.native() + " is not a directory");
        const Path path = root_ / name;
        for (const Path& directory : {root_ / "tmp", path.parent_path()}) make_directory(directory);
        const File file(root_ / "tmp" / random_token(20), O_WRONLY | O_CREAT | O_EXCL);
        try {
            fill(file);
            file.sync();
            std::filesystem::rename(file.path(), path);
        } catch (...) {
            ::unlink(file.path().c_str());
            throw;
        }
        sync_directory(path.parent_path());
    }

    Path root_;
};

}  // namespace

std::unique_ptr<ObjectStore> open_folder_store(const Path& folder) {
    return std::make_unique<FolderStore>(folder);
}

}  // namespace mailweir
