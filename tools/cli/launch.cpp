#include "tools/cli/launch.h"

#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <memory>

#include "policy/base/error.h"
#include "policy/plan/encoding.h"
#include "policy/plan/environment.h"
#include "policy/plan/variables.h"
#include "tools/cli/command.h"

namespace memplace::cli {
namespace {

constexpr int kExitCannotRun = 126;
constexpr int kExitNotFound = 127;
constexpr const char* kPreloadName = "libmemplace.so";

void prepend(const char* variable, const std::string& item) {
    const std::string old(plan::Environment(environ).get(variable));
    if ((old + ':').starts_with(item + ':')) return;
    setenv(variable, (old.empty() ? item : item + ':' + old).c_str(), 1);
}

std::string library_directory() {
    std::array<char, PATH_MAX> own_path{};
    const std::string directory =
        readlink("/proc/self/exe", own_path.data(), own_path.size() - 1) > 0 ? own_path.data() : "";
    return directory.substr(0, directory.rfind('/', directory.rfind('/') - 1)) + "/lib";
}

/// Ours comes first, so that an allocator that the user preloads becomes the next one.
void add_preload(const std::string& name) {
    const std::string directory = library_directory();
    const std::string library = directory + '/' + name;
    if (access(library.c_str(), R_OK) != 0) throw InputError("cannot read " + library + ": " + std::strerror(errno));
    if (library.find_first_of(":;") != std::string::npos) {
        throw InputError("the loader cannot preload " + library +
                         ", whose path has a colon or a semicolon; move memplace");
    }
    // LD_PRELOAD is split at spaces too, and has no way to escape one.
    const bool has_space = library.find(' ') != std::string::npos;
    if (has_space) prepend("LD_LIBRARY_PATH", directory);
    prepend("LD_PRELOAD", has_space ? name : library);
}

/// All that were built: each finds out at the program's first collective whether its MPI is the one in use.
void add_mpi_preloads() {
    bool any = false;
    for (const char* name : plan::kMpiPreloads) {
        if (access((library_directory() + '/' + name).c_str(), F_OK) != 0) continue;
        if (plan::Environment(environ).get("LD_PRELOAD").find(name) == std::string_view::npos) add_preload(name);
        any = true;
    }
    if (!any) throw InputError("--collectives needs a memplace that was built with Open MPI or MPICH");
}

/// Why the loader will not load us into this program. Empty if it will, or if that cannot be told, as for a script.
std::string obstacle_in(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return "";
    if (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
        ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid())) {
        return "is setuid or setgid";
    }
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
    const auto read_at = [&](auto& record, std::uint64_t offset) {
        return file && pread(fileno(file.get()), &record, sizeof record, static_cast<off_t>(offset)) == sizeof record;
    };
    ElfW(Ehdr) header{};
    if (!read_at(header, 0) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return "";
    if (header.e_ident[EI_CLASS] != ELFCLASS64) return "is a 32-bit program";
    ElfW(Phdr) segment{};
    for (unsigned i = 0; i < header.e_phnum && read_at(segment, header.e_phoff + i * sizeof segment); ++i) {
        if (segment.p_type == PT_INTERP) return "";
    }
    return path.find("/ld-") == std::string::npos ? "is statically linked"
                                                  : "";  // the loader itself has no interpreter
}

}  // namespace

std::string find_program(const std::string& word) {
    if (word.find('/') != std::string::npos) return word;
    const std::string search(plan::Environment(environ).get("PATH"));
    for (std::size_t begin = 0, end = 0; begin <= search.size(); begin = end + 1) {
        end = std::min(search.find(':', begin), search.size());
        std::string path = (end == begin ? "." : search.substr(begin, end - begin)) + '/' + word;
        struct stat status{};
        if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0) return path;
    }
    return "";
}

int launch(const tools::Settings& settings, const std::vector<std::string>& program) {
    settings.export_to_environment();
    unsetenv(plan::kPlanVariable);  // inside another run, this one is a job of its own
    unsetenv(plan::kLedgerVariable);
    plan::Builder builder;
    tools::compile(settings, builder);
    const std::string text = builder.encoded();
    setenv(plan::kPlanVariable,
           (text.size() <= plan::kMaxInheritedText ? text : std::to_string(builder.plan().origin)).c_str(), 1);
    if (settings.collectives) add_mpi_preloads();
    add_preload(kPreloadName);

    if (const std::string obstacle = obstacle_in(find_program(program[0])); !obstacle.empty()) {
        const std::string problem = program[0] + ' ' + obstacle + ", so nothing in it can be placed or profiled";
        if (settings.strict) throw InputError(problem + "; stopping, as --strict asks");
        if (plan::Environment(environ).rank().value_or(0) == 0) say(problem);
    }

    std::vector<char*> words;
    words.reserve(program.size() + 1);
    for (const std::string& word : program) words.push_back(const_cast<char*>(word.c_str()));
    words.push_back(nullptr);
    execvp(words[0], words.data());
    const int error = errno;
    say("cannot run " + program[0] + ": " + std::strerror(error));
    return error == ENOENT ? kExitNotFound : kExitCannotRun;
}

}  // namespace memplace::cli
