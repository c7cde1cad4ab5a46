#include "limiter/controls/directive_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sysexits.h>

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/storage/checksum.hpp"
#include "common/storage/record.hpp"
#include "limiter/controls/directive_migration.hpp"

namespace mailweir {

namespace {

constexpr std::string_view directives_heading_1 = "mailweir directives 1\n";
constexpr std::string_view directives_heading = "mailweir directives 2\n";
constexpr std::size_t first_batch_offset = directives_heading.size() + Checksum::width;

std::string head_of_directives(std::uint64_t end) {
    return std::string(directives_heading) + Checksum{end, hash64(std::to_string(end))}.bytes();
}

std::string batch_of_directives(const std::vector<Directive>& directives) {
    const std::string packed = pack(directives);
    return Checksum::of(packed).bytes() + packed;
}

// Returns the offset in the commit mark. A read may meet a mark that is half written, so a wrong mark is damage only if
// it stays the same.
std::uint64_t committed_end(const File& file, std::string head) {
    while (true) {
        if (!head.starts_with(directives_heading)) throw BadValue("it is not in format 1 or 2");
        const std::uint64_t end = Checksum::parse(head.substr(directives_heading.size())).length;
        if (head == head_of_directives(end)) return end;
        std::string again = file.read_at(0, first_batch_offset);
        if (again == head) throw BadValue("its checksum is wrong");
        head = std::move(again);
    }
}

std::vector<Directive> directives_between(const File& file, std::uint64_t begin, std::uint64_t end) {
    if (end <= begin || end > file.size()) throw BadValue("it is cut short");
    const std::string bytes = file.read_at(begin, end - begin);
    std::map<std::string, Directive> by_name;
    for (std::string_view rest = bytes; !rest.empty();) {
        const Checksum expected = Checksum::parse(rest.substr(0, Checksum::width));
        const std::string_view packed = rest.substr(Checksum::width, expected.length);
        if (expected != Checksum::of(packed)) throw BadValue("its checksum is wrong");
        for (auto& [directive] : unpack<std::vector<StoredDirective>>(packed)) {
            const std::string name = directive.name();
            by_name[name] = std::move(directive);
        }
        rest.remove_prefix(Checksum::width + packed.size());
    }
    std::vector<Directive> directives;
    directives.reserve(by_name.size());
    for (auto& [name, directive] : by_name) directives.push_back(std::move(directive));
    return directives;
}

}  // namespace

// Returns whether there is a file to read.
bool DirectiveReader::open_if_replaced() {
    struct stat status{};
    if (file_ && ::fstat(opened_.get(), &status) == 0 && status.st_nlink > 0) return true;
    file_.reset();
    offset_ = 0;
    opened_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!opened_ && errno == ENOENT) return false;
    file_.emplace(path_, O_RDONLY);
    return true;
}

DirectiveReader::Read DirectiveReader::read() {
    if (!open_if_replaced() || !file_) return {};
    try {
        const std::string head = file_->read_at(0, first_batch_offset);
        const bool is_format_1 = head.starts_with(directives_heading_1);
        const std::uint64_t end = is_format_1 ? file_->size() : committed_end(*file_, head);
        if (end == offset_) return {};
        Read news{.is_whole_file = offset_ == 0};
        const std::uint64_t first = is_format_1 ? directives_heading_1.size() : first_batch_offset;
        news.directives = directives_between(*file_, std::max(offset_, first), end);
        if (is_format_1) std::ranges::transform(news.directives, news.directives.begin(), migrated);
        offset_ = end;
        return news;
    } catch (const BadValue& damage) {
        file_.reset();  // it may be restored in place
        throw Failure(EX_DATAERR,
                      fmt::format("{} is damaged: {}. Restore it, or remove it to thaw all keys and end all overrides",
                                  path_.native(), damage.what()));
    }
}

bool DirectiveWriter::append(const std::vector<Directive>& changes) {
    const std::uint64_t size = std::exchange(size_, 0);
    const std::string batch = batch_of_directives(changes);
    const std::uint64_t end = size + batch.size();
    std::error_code error;
    if (size == 0 || end > max_size_ || std::filesystem::file_size(path_, error) != size) return false;
    const File tail(path_, O_WRONLY | O_APPEND);
    tail.write(batch);
    tail.sync();
    const File head(path_, O_WRONLY);
    head.write(head_of_directives(end));
    head.sync();
    size_ = end;
    return true;
}

void DirectiveWriter::replace(const std::vector<Directive>& all) {
    constexpr std::uint64_t min_room = 64U << 10U;
    const std::string batch = batch_of_directives(all);
    const std::uint64_t end = first_batch_offset + batch.size();
    size_ = 0;
    replace_file(path_, head_of_directives(end) + batch);
    size_ = end;
    max_size_ = 2 * end + min_room;
}

std::vector<Directive> load_directives(const Path& path) {
    return DirectiveReader(path).read().directives;
}

void save_directives(const Path& path, const std::vector<Directive>& directives) {
    DirectiveWriter(path).replace(directives);
}

}  // namespace mailweir
