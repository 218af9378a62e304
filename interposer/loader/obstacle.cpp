#include "interposer/loader/obstacle.h"

#include <fcntl.h>
#include <link.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include "interposer/os/syscall.h"
#include "policy/base/fields.h"
#include "policy/match/glob.h"
#include "policy/plan/environment.h"

// The linker's name for the header of the file that this code is in.
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;  // NOLINT(*-reserved-identifier,*-naming)

#define MEMPLACE_SO_NOTHING ", so nothing in it can be placed or profiled"

namespace memplace::loader {
namespace {

constexpr unsigned kMostInterpreters = 4;  // as in the kernel

/// The start of a file: all that the kernel reads of a script.
using Opening = std::array<char, 256>;

bool is_runnable(const char* file, struct stat& status) {
    return os::call(SYS_newfstatat, AT_FDCWD, file, &status, 0) == 0 && S_ISREG(status.st_mode) &&
           os::call(SYS_faccessat, AT_FDCWD, file, X_OK) == 0;
}

const char* privilege_of(const char* file, const struct stat& status) {
    const bool changes_user = (status.st_mode & S_ISUID) != 0 && status.st_uid != getuid();
    const bool changes_group = (~status.st_mode & (S_ISGID | S_IXGRP)) == 0 && status.st_gid != getgid();
    const bool has_capabilities = getuid() != 0 && os::call(SYS_getxattr, file, "security.capability", 0, 0) > 0;
    if (!changes_user && !changes_group && !has_capabilities) return nullptr;
    struct statfs mount{};
    if (os::call(SYS_statfs, file, &mount) == 0 && (mount.f_flags & ST_NOSUID) != 0) return nullptr;
    if (has_capabilities) return "has file capabilities" MEMPLACE_SO_NOTHING;
    return os::call(SYS_prctl, PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ? nullptr
                                                                     : "is setuid or setgid" MEMPLACE_SO_NOTHING;
}

const char* obstacle_in_elf(long descriptor, std::string_view name) {
    const auto read_at = [&](auto& record, std::uint64_t offset) {
        return os::call(SYS_pread64, descriptor, &record, sizeof record, offset) == sizeof record;
    };
    ElfW(Ehdr) header{};
    if (!read_at(header, 0) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return nullptr;
    if (header.e_ident[EI_CLASS] != ELFCLASS64) return "is a 32-bit program" MEMPLACE_SO_NOTHING;
    if (header.e_machine != __ehdr_start.e_machine) return "is built for another processor" MEMPLACE_SO_NOTHING;
    ElfW(Phdr) segment{};
    for (unsigned i = 0; i < header.e_phnum && read_at(segment, header.e_phoff + i * sizeof segment); ++i) {
        if (segment.p_type != PT_INTERP) continue;
        Opening loader{};
        os::call(SYS_pread64, descriptor, loader.data(), loader.size() - 1, segment.p_offset);
        return std::strstr(loader.data(), "/ld-musl") != nullptr ? "uses musl, not glibc" MEMPLACE_SO_NOTHING : nullptr;
    }
    // The loader has no interpreter either.
    return name.starts_with("ld-") || name == "ld.so" ? nullptr : "is statically linked" MEMPLACE_SO_NOTHING;
}

/// A script has the obstacles of its interpreter.
const char* obstacle_in_file(const char* file, unsigned depth) {
    struct stat status{};
    if (depth > kMostInterpreters || !is_runnable(file, status)) return nullptr;
    const long descriptor = os::call(SYS_openat, AT_FDCWD, file, O_RDONLY | O_CLOEXEC);
    Opening opening{};
    const char* in_format = nullptr;
    if (descriptor >= 0) {
        os::call(SYS_pread64, descriptor, opening.data(), opening.size() - 1, 0);
        in_format = obstacle_in_elf(descriptor, match::base_name(file));
        os::call(SYS_close, descriptor);
    }
    if (std::string_view(opening.data()).starts_with("#!")) {
        char* const interpreter = &opening[2] + std::strspn(&opening[2], " \t");
        interpreter[std::strcspn(interpreter, " \t\n")] = '\0';
        return obstacle_in_file(interpreter, depth + 1) != nullptr
                   ? "is a script whose interpreter takes no preload" MEMPLACE_SO_NOTHING
                   : nullptr;
    }
    return in_format != nullptr ? in_format : privilege_of(file, status);
}

/// Whether any of the words, or of the variables that they set, starts memplace anew.
bool brings_memplace(const char* const* arguments) {
    for (; *arguments != nullptr; ++arguments) {
        if (match::base_name(*arguments) == "memplace" || std::strstr(*arguments, "libmemplace.so") != nullptr ||
            std::strstr(*arguments, "memplace run ") != nullptr ||
            std::strstr(*arguments, "memplace profile ") != nullptr)
            return true;
    }
    return false;
}

bool starts_container(std::string_view name) {
    constexpr auto kRuntimes = std::to_array<std::string_view>(
        {"apptainer", "docker", "enroot", "nerdctl", "podman", "podman-hpc", "sarus", "shifter", "singularity"});
    return std::ranges::find(kRuntimes, name) != kRuntimes.end();
}

}  // namespace

Path find_program(std::string_view word, std::string_view search) {
    Path file;
    if (word.find('/') != std::string_view::npos) return file << word;
    if (search.empty()) search = "/bin:/usr/bin";
    for (bool more = true; more; file.truncate(0)) {
        more = search.find(':') != std::string_view::npos;
        const std::string_view folder = next_field(search, ':');
        struct stat status{};
        if (is_runnable((file << (folder.empty() ? "." : folder) << '/' << word).c_str(), status)) break;
    }
    return file;
}

const char* obstacle_to_preload(const char* file, const char* const* arguments, const char* const* environment) {
    struct stat status{};
    if (!is_runnable(file, status) || (arguments != nullptr && brings_memplace(arguments))) return nullptr;
    if (starts_container(match::base_name(file)))
        return "starts a container, where nothing will be placed or profiled; run memplace inside it";
    if (const char* obstacle = obstacle_in_file(file, 0)) return obstacle;
    const std::string_view preloads = environment == nullptr ? "" : plan::Environment(environment).get("LD_PRELOAD");
    return preloads.find("libmemplace") != std::string_view::npos
               ? nullptr
               : "is started with memplace dropped from LD_PRELOAD" MEMPLACE_SO_NOTHING;
}

}  // namespace memplace::loader
