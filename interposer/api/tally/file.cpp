#include "interposer/api/tally/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <utility>

#include "interposer/api/tally/error.h"

namespace memplace::tally {
namespace {

[[noreturn]] void fail_to(const char* action, const std::string& path) {
    fail(Status::kFileError, "cannot %s %s: %s", action, path.c_str(), std::strerror(errno));
}

// Makes a rename survive a power cut, where the file system lets us.
void sync_folder_of(const std::string& path) {
    const int folder = open(path.substr(0, path.rfind('/') + 1).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    fsync(folder);
    close(folder);
}

}  // namespace

File::File(std::string path, int flags)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), flags | O_CLOEXEC | (flags == O_RDONLY ? 0 : O_NOFOLLOW), 0666)) {
    if (descriptor_ < 0) fail_to((flags & O_CREAT) != 0 ? "create" : "open", path_);
}

File::~File() {
    close(descriptor_);
}

std::int64_t File::size() const {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0) fail_to("examine", path_);
    return status.st_size;
}

void File::read(std::int64_t offset, std::span<std::byte> bytes) const {
    while (!bytes.empty()) {
        const ssize_t done = TEMP_FAILURE_RETRY(pread(descriptor_, bytes.data(), bytes.size(), offset));
        if (done < 0) fail_to("read", path_);
        if (done == 0) fail(Status::kFileError, "%s is cut short", path_.c_str());
        bytes = bytes.subspan(static_cast<std::size_t>(done));
        offset += done;
    }
}

void File::write(std::int64_t offset, std::span<const std::byte> bytes) const {
    while (!bytes.empty()) {
        const ssize_t done = TEMP_FAILURE_RETRY(pwrite(descriptor_, bytes.data(), bytes.size(), offset));
        if (done < 0) fail_to("write", path_);
        bytes = bytes.subspan(static_cast<std::size_t>(done));
        offset += done;
    }
}

void File::sync() const {
    if (fsync(descriptor_) != 0) fail_to("write", path_);
}

Draft::Draft(const std::string& target) : target_(target), path_(target + ".partial") {
    if (struct stat status{}; stat(target_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
        fail(Status::kFileError, "cannot replace %s: it is not a regular file", target_.c_str());
    }
    unlink(path_.c_str());  // what a crash left
    const File created(path_, O_WRONLY | O_CREAT | O_EXCL);
}

Draft::~Draft() {
    unlink(path_.c_str());
}

void Draft::commit(std::span<const std::byte> header) const {
    const File file(path_, O_WRONLY);
    file.write(0, header);
    file.sync();
    if (std::rename(path_.c_str(), target_.c_str()) != 0) fail_to("replace", target_);
    sync_folder_of(target_);
}

std::string absolute_path(const std::string& path) {
    if (path.starts_with('/')) return path;
    std::array<char, PATH_MAX> folder;
    if (getcwd(folder.data(), folder.size()) == nullptr) fail_to("find the folder of", path);
    return std::string(folder.data()) + '/' + path;
}

}  // namespace memplace::tally
