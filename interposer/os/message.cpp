#include "interposer/os/message.h"

#include <sys/stat.h>

#include <optional>
#include <utility>

#include "interposer/os/process.h"
#include "interposer/os/syscall.h"

namespace memplace::os {
namespace {

using FileId = std::pair<dev_t, ino_t>;
constinit std::optional<FileId> first_standard_error;

FileId standard_error() {
    struct stat status{};
    call(SYS_fstat, STDERR_FILENO, &status);
    return {status.st_dev, status.st_ino};
}

}  // namespace

void remember_standard_error() {
    first_standard_error = standard_error();
}

void write_message(std::string_view line) {
    if (!first_standard_error || first_standard_error == standard_error()) write_message_before_exec(line);
}

void write_message_before_exec(std::string_view line) {
    const BlockedSignals blocked;
    if (call(SYS_write, STDERR_FILENO, line.data(), line.size()) == -EPIPE) blocked.swallow(SIGPIPE);
}

}  // namespace memplace::os
