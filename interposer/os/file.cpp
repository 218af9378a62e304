#include "interposer/os/file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <array>

#include "interposer/os/memory.h"
#include "interposer/os/process.h"
#include "interposer/os/syscall.h"
#include "policy/base/fields.h"

namespace memplace::os {
namespace {

int flags_of(File::Mode mode) {
    switch (mode) {
        case File::Mode::kUpdate:
            return O_RDWR | O_NOFOLLOW;
        case File::Mode::kCreateNew:
            return O_RDWR | O_CREAT | O_EXCL;
        case File::Mode::kOverwrite:
            return O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW;
        case File::Mode::kAppend:
            return O_WRONLY | O_APPEND;
        case File::Mode::kRead:
            break;
    }
    return O_RDONLY;
}

/// Repeats `write_some` until all is written. A limit on file size, or a closed pipe, must not kill the program.
Error write_fully(std::string_view bytes, const auto& write_some) {
    const BlockedSignals blocked;
    while (!bytes.empty()) {
        const long written = write_some(bytes);
        if (written == -EFBIG) blocked.swallow(SIGXFSZ);
        if (written == -EPIPE) blocked.swallow(SIGPIPE);
        if (written <= 0) return written == 0 ? EIO : error_of(written);
        bytes.remove_prefix(static_cast<std::size_t>(written));
    }
    return 0;
}

}  // namespace

File::File(const char* path, Mode mode)
    : Descriptor(call(SYS_openat, AT_FDCWD, path, flags_of(mode) | O_CLOEXEC | O_NOCTTY, 0666)) {}

Path File::real_path() const {
    std::array<char, PATH_MAX> letters;
    Text<48> link;
    link << "/proc/thread-self/fd/" << number();
    const long size = call(SYS_readlinkat, AT_FDCWD, link.c_str(), letters.data(), letters.size());
    return Path() << std::string_view(letters.data(), static_cast<std::size_t>(std::max(size, 0L)));
}

void File::read_lines(std::span<char> buffer, Callback<std::string_view> each) const {
    std::size_t kept = 0;
    for (long count = 0; (count = call(SYS_read, number(), &buffer[kept], buffer.size() - kept)) > 0;) {
        std::string_view text(buffer.data(), kept + static_cast<std::size_t>(count));
        while (text.find('\n') != std::string_view::npos || text.size() == buffer.size()) each(next_field(text, '\n'));
        std::memmove(buffer.data(), text.data(), kept = text.size());
    }
}

Error File::write(std::string_view bytes) const {
    return write_fully(bytes,
                       [&](std::string_view rest) { return call(SYS_write, number(), rest.data(), rest.size()); });
}

Error File::write_at(Bytes offset, std::string_view bytes) const {
    return write_fully(bytes, [&](std::string_view rest) {
        return call(SYS_pwrite64, number(), rest.data(), rest.size(), offset + bytes.size() - rest.size());
    });
}

Error File::reserve(Bytes offset, Bytes size) const {
    const Range zeroes = map(size);
    const Error error = zeroes.empty() ? ENOMEM : write_at(offset, {static_cast<const char*>(zeroes.data()), size});
    unmap(zeroes);
    return error;
}

bool File::overwrites_in_place() const {
    // Others copy on write, or are served by another host that may refuse a page at any time.
    constexpr auto kTypes =
        std::to_array<long>({EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC});
    struct statfs status{};
    return call(SYS_fstatfs, number(), &status) == 0 && std::ranges::find(kTypes, status.f_type) != kTypes.end();
}

std::string_view File::map_for_reading(Bytes offset, Bytes size) const {
    const Bytes lead = offset % page_size();
    const long result = call(SYS_mmap, 0, lead + size, PROT_READ, MAP_PRIVATE, number(), offset - lead);
    return result < 0 ? std::string_view() : std::string_view(reinterpret_cast<const char*>(result) + lead, size);
}

Range File::map_for_update(Bytes offset, Bytes size) const {
    return range_of(call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, number(), offset), size);
}

Error make_directories(std::string_view path) {
    Path prefix;
    Error error = 0;
    while (!path.empty()) {
        prefix << next_field(path, '/') << '/';
        error = error_of(call(SYS_mkdirat, AT_FDCWD, prefix.c_str(), 0777));
        if (error != 0 && !exists(prefix.c_str())) return error == EEXIST ? ENOTDIR : error;
    }
    return 0;
}

bool exists(const char* path) {
    return call(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
}

bool is_special(const char* path) {
    struct stat status{};
    return call(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISREG(status.st_mode);
}

Error rename(const char* from, const char* to) {
    return error_of(call(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to));
}

void remove(const char* path) {
    call(SYS_unlinkat, AT_FDCWD, path, 0);
}

void close_pipe_opened_by(Callback<> work) {
    std::array<int, 2> lowest{};  // a pipe takes the two lowest free numbers
    const bool known = call(SYS_pipe2, lowest.data(), O_CLOEXEC) == 0;
    const auto close_both = [&] {
        for (const int descriptor : lowest) call(SYS_close, descriptor);
    };
    if (known) close_both();
    work();
    std::array<struct stat, 2> ends{};
    if (known && call(SYS_fstat, lowest[0], ends.data()) == 0 && call(SYS_fstat, lowest[1], &ends[1]) == 0 &&
        S_ISFIFO(ends[0].st_mode) && ends[0].st_ino == ends[1].st_ino) {
        close_both();
    }
}

}  // namespace memplace::os
