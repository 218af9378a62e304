#include "policy/base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>

#include "policy/base/error.h"
#include "policy/base/links.h"
#include "policy/base/text.h"

namespace memplace {
namespace {

struct CloseFile {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

struct LibcCalls {
    static constexpr auto lstat = ::lstat;
    static constexpr auto readlink = ::readlink;
    static constexpr auto geteuid = ::geteuid;
};

InputError file_error(const std::string& action, const std::string& path) {
    return InputError{"cannot " + action + " " + path + ": " + std::strerror(errno)};
}

bool write_all(std::FILE* file, std::string_view content) {
    return file != nullptr && std::fwrite(content.data(), 1, content.size(), file) == content.size() &&
           std::fflush(file) == 0;
}

}  // namespace

std::string read_file(const std::string& path, Bytes limit) {
    const File file(std::fopen(path.c_str(), "rbe"));
    if (!file) throw file_error("read", path);
    const auto too_large = [&] { return InputError(path + " is larger than the limit of " + format_bytes(limit)); };
    struct stat status{};
    const Bytes size = fstat(fileno(file.get()), &status) == 0 && S_ISREG(status.st_mode)
                           ? static_cast<Bytes>(status.st_size)
                           : Bytes{0};
    if (size > limit) throw too_large();
    std::string content;
    content.reserve(size);
    std::array<char, 64 * kKiB> buffer;
    while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
        content.append(buffer.data(), count);
        if (content.size() > limit) throw too_large();
    }
    if (std::ferror(file.get()) != 0) throw file_error("read", path);
    return content;
}

std::string path_from(const std::string& named_in, const std::string& path) {
    return path.starts_with('/') ? path : named_in.substr(0, named_in.rfind('/') + 1) + path;
}

void write_file(const std::string& path, std::string_view content) {
    if (means_standard_output(path)) {
        if (!write_all(stdout, content)) throw file_error("write to", "standard output");
        return;
    }
    const OutputTarget<LibcCalls> target(path);
    if (target.has_foreign_link()) throw InputError("cannot write " + path + ": " + kForeignLink);
    struct stat old{};
    const bool exists = lstat(target.path(), &old) == 0;
    if (target.is_stream() || (exists && !S_ISREG(old.st_mode))) {  // a device or pipe must stay what it is
        const int descriptor =
            open(target.path(), O_WRONLY | O_TRUNC | O_CLOEXEC | (target.is_stream() ? 0 : O_NOFOLLOW));
        if (descriptor < 0 || !write_all(File(fdopen(descriptor, "w")).get(), content)) throw file_error("write", path);
        return;
    }
    const std::string draft = target.path() + ('.' + std::to_string(getpid())) + ".tmp";
    const File file(std::fopen(draft.c_str(), "wxe"));
    if (file) std::setvbuf(file.get(), nullptr, _IONBF, 0);  // so that closing it writes nothing
    if (file && exists) fchmod(fileno(file.get()), old.st_mode & ACCESSPERMS);
    const auto on_too_large = std::signal(SIGXFSZ, SIG_IGN);  // it would end us, and leave the draft
    // A network file system may tell of a full quota only when it writes the file out.
    const bool is_whole = write_all(file.get(), content) && (fdatasync(fileno(file.get())) == 0 || errno == EINVAL);
    std::signal(SIGXFSZ, on_too_large);
    if (is_whole && std::rename(draft.c_str(), target.path()) == 0) return;
    const int cause = errno;
    if (file) std::remove(draft.c_str());
    errno = cause;
    throw file_error("write", path);
}

}  // namespace memplace
