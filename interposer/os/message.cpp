#include "interposer/os/message.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <optional>
#include <utility>

#include "interposer/os/process.h"
#include "interposer/os/syscall.h"

namespace memplace::os {
namespace {

using FileId = std::pair<dev_t, ino_t>;
constinit std::optional<FileId> first_standard_error;

/// The program may have closed it too, and reused its number.
constinit long kept_standard_error = -1;

FileId file_at(long descriptor) {
    struct stat status{};
    call(SYS_fstat, descriptor, &status);
    return {status.st_dev, status.st_ino};
}

bool has_kept_standard_error() {
    return kept_standard_error >= 0 && first_standard_error == file_at(kept_standard_error);
}

void write_to(long descriptor, std::string_view line) {
    const BlockedSignals blocked;
    if (call(SYS_write, descriptor, line.data(), line.size()) == -EPIPE) blocked.swallow(SIGPIPE);
}

}  // namespace

void remember_standard_error() {
    first_standard_error = file_at(STDERR_FILENO);
}

void keep_standard_error() {
    constexpr int kSeldomUsed = 900;  // and below the usual limit of 1,024
    kept_standard_error = call(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, kSeldomUsed);
}

void release_standard_error() {
    if (has_kept_standard_error()) call(SYS_close, kept_standard_error);
    kept_standard_error = -1;
}

void write_message(std::string_view line) {
    if (!first_standard_error || first_standard_error == file_at(STDERR_FILENO)) return write_to(STDERR_FILENO, line);
    if (has_kept_standard_error()) write_to(kept_standard_error, line);
}

void write_message_before_exec(std::string_view line) {
    write_to(STDERR_FILENO, line);
}

}  // namespace memplace::os
