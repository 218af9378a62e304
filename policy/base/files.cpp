#include "policy/base/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "policy/base/error.h"
#include "policy/base/text.h"

namespace memplace {
namespace {

struct CloseFile {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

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
    std::string content;
    std::array<char, 64 * kKiB> buffer;
    while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
        content.append(buffer.data(), count);
        if (content.size() > limit) throw InputError(path + " is larger than the limit of " + format_bytes(limit));
    }
    if (std::ferror(file.get()) != 0) throw file_error("read", path);
    return content;
}

void write_file(const std::string& path, std::string_view content) {
    if (path.empty() || path == "-") {
        if (!write_all(stdout, content)) throw file_error("write to", "standard output");
        return;
    }
    struct stat status{};
    if (lstat(path.c_str(), &status) == 0 &&
        !S_ISREG(status.st_mode)) {  // such as /dev/stdout: it must stay what it is
        if (!write_all(File(std::fopen(path.c_str(), "we")).get(), content)) throw file_error("write", path);
        return;
    }
    const std::string draft = path + '.' + std::to_string(getpid()) + ".tmp";
    const File file(std::fopen(draft.c_str(), "wxe"));
    if (write_all(file.get(), content) && std::rename(draft.c_str(), path.c_str()) == 0) return;
    const int cause = errno;
    if (file) std::remove(draft.c_str());
    errno = cause;
    throw file_error("write", path);
}

}  // namespace memplace
