#include "interposer/os/output.h"

#include <fcntl.h>

#include "interposer/os/message.h"
#include "interposer/os/process.h"
#include "interposer/os/syscall.h"
#include "policy/base/links.h"

namespace memplace::os {
namespace {

struct DirectCalls {
    static long lstat(const char* path, struct stat* status) {
        return call(SYS_newfstatat, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
    }
    static long readlink(const char* path, char* target, std::size_t size) {
        return call(SYS_readlinkat, AT_FDCWD, path, target, size);
    }
    static uid_t geteuid() { return static_cast<uid_t>(call(SYS_geteuid)); }
};

Error fill(const char* path, File::Mode mode, Callback<const File&, Error&> write) {
    const File file(path, mode);
    Error error = file.error();
    if (error == 0) write(file, error);
    return error;
}

}  // namespace

bool refuses_link(std::string_view path) {
    const bool is_foreign = OutputTarget<DirectCalls>(path).has_foreign_link();
    if (is_foreign) say("cannot write ", path, ": ", kForeignLink);
    return is_foreign;
}

Error replace_file(std::string_view path, bool is_last, Callback<const File&, Error&> write) {
    const OutputTarget<DirectCalls> target(path);
    if (target.has_foreign_link()) return EACCES;
    if (target.is_stream()) return is_last ? fill(target.path(), File::Mode::kAppend, write) : 0;
    if (is_special(target.path())) return is_last ? fill(target.path(), File::Mode::kOverwrite, write) : 0;
    Path draft;
    draft << target.path() << '.' << random_seed() % 1'000'000'000 << ".tmp";
    if (draft.overflowed() || *target.path() == '\0') return ENAMETOOLONG;
    Error error = fill(draft.c_str(), File::Mode::kCreateNew, write);
    if (error == 0) error = rename(draft.c_str(), target.path());
    if (error != 0) remove(draft.c_str());
    return error;
}

}  // namespace memplace::os
