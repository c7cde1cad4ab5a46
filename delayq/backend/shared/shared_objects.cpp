#include "delayq/backend/shared/shared_objects.hpp"

#include <fcntl.h>

#include <fmt/format.h>

#include "common/base/random.hpp"
#include "common/storage/checksum.hpp"
#include "common/storage/record.hpp"
#include "limiter/controls/directive_migration.hpp"
#include "spool/spool_name.hpp"

namespace mailweir {

namespace {

constexpr std::string_view shared_heading = "mailweir shared queue 1\n";

}  // namespace

SharedObjects::SharedObjects(std::unique_ptr<ObjectStore> store, Path copies, std::function<bool()> is_new)
    : store_(std::move(store)), copies_(std::move(copies)), is_new_(std::move(is_new)) {
    std::filesystem::remove_all(copies_);
    make_directory(copies_);
}

bool SharedObjects::probe() {
    const bool is_in_doubt = in_doubt_.exchange(false) || !dependency_.is_up();
    return dependency_.probe([&] {
        const auto heading = store_->read("format");
        if (!heading && is_new_()) return store_->write("format", shared_heading);
        if (!heading)
            throw std::runtime_error("it has no file named format: is it mounted, and the same as on the other nodes?");
        if (*heading != shared_heading) throw std::runtime_error("it is not a shared queue of format 1");
        if (!is_in_doubt) return;
        store_->write("probe", "\n");
        store_->remove("probe");
    });
}

template <class Work>
auto SharedObjects::with_store(Work work) {
    dependency_.require();
    try {
        return work();
    } catch (const StreamError& error) {
        dependency_.fail(error.what());
    } catch (const std::runtime_error&) {
        in_doubt_ = true;
        probe();
        dependency_.require();
        throw;
    }
}

// Damage is an error, since to go on could release what an operator holds.
template <class Record>
Record SharedObjects::read_record(const std::string& name) {
    const auto bytes = with_store([&] { return store_->read(name); });
    if (!bytes) return {};
    if (bytes->size() < Checksum::width ||
        Checksum::parse(bytes->substr(0, Checksum::width)) != Checksum::of(bytes->substr(Checksum::width)))
        throw std::runtime_error(fmt::format("the shared queue's {} is damaged: restore it or remove it", name));
    return unpack<Record>(bytes->substr(Checksum::width));
}

template <class Record>
void SharedObjects::write_record(const std::string& name, const Record& record) {
    const std::string packed = pack(record);
    with_store([&] { store_->write(name, Checksum::of(packed).bytes() + packed); });
}

// The decision goes first and is removed last, so that the message is never found without it.
void SharedObjects::put(const Path& file, const std::string& id, const Decision& decision) {
    if (decision != Decision()) record(id, decision);
    const File source(file, O_RDONLY);
    with_store([&] { store_->upload("mail/" + file.filename().native(), source); });
}

void SharedObjects::remove(const std::string& file, const std::string& id) {
    with_store([&] {
        store_->remove("mail/" + file);
        store_->remove("decisions/" + id);
    });
}

Fetched SharedObjects::fetch(const std::string& file, const std::string& id) {
    auto decision = read_record<Decision>("decisions/" + id);
    const File copy(copies_ / random_token(20), O_WRONLY | O_CREAT | O_EXCL);
    if (with_store([&] { return store_->download("mail/" + file, copy); }))
        return {copy.path(), true, std::move(decision)};
    std::filesystem::remove(copy.path());
    probe();
    dependency_.require();
    return {};
}

void SharedObjects::remove_old_copies() const {
    std::error_code gone;
    for (const auto& copy : std::filesystem::directory_iterator(copies_))
        if (copy.last_write_time(gone) < std::filesystem::file_time_type::clock::now() - std::chrono::minutes(1))
            std::filesystem::remove(copy, gone);
}

bool SharedObjects::has(const std::string& file) {
    return with_store([&] { return store_->has("mail/" + file); });
}

void SharedObjects::list(const std::function<void(const std::vector<std::string>&)>& visit) {
    with_store([&] {
        store_->list("mail", [&](std::vector<std::string> files) {
            std::erase_if(files, [](const std::string& file) { return !SpoolName::parse(file); });
            visit(files);
        });
    });
}

void SharedObjects::set_aside(const std::string& file, std::string_view reason) {
    with_store([&] { store_->write("damaged/" + file, fmt::format("{}\n", reason)); });
    ++damaged_count_;
}

std::set<std::string> SharedObjects::damaged() {
    std::set<std::string> all;
    with_store([&] { store_->list("damaged", [&](const auto& files) { all.insert(files.begin(), files.end()); }); });
    damaged_count_ = all.size();
    return all;
}

void SharedObjects::record(const std::string& id, const Decision& decision) {
    write_record("decisions/" + id, decision);
}

Pause SharedObjects::pause() {
    return read_record<Pause>("pause");
}

void SharedObjects::set_pause(const Pause& pause) {
    write_record("pause", pause);
}

std::vector<Directive> SharedObjects::directives() {
    std::vector<Directive> directives;
    for (auto& [directive] : read_record<std::vector<StoredDirective>>("directives"))
        directives.push_back(migrated(std::move(directive)));
    return directives;
}

void SharedObjects::set_directives(const std::vector<Directive>& directives) {
    write_record("directives", directives);
}

}  // namespace mailweir
