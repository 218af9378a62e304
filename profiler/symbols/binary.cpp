#include "profiler/symbols/binary.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"
#include "profiler/symbols/function_table.h"

namespace memplace::symbols {
namespace {

/// Has the system's loader list the libraries, as ldd does: only it knows its cache and the processor's subfolders.
std::string trace_loader(const std::string& program) {
    std::string loader = ElfFile("/proc/self/exe").interpreter();
    std::string real_path = std::filesystem::canonical(program);  // which is what $ORIGIN refers to
    std::string trace = "LD_TRACE_LOADED_OBJECTS=1";
    const char* library_path = std::getenv("LD_LIBRARY_PATH");
    std::string search = "LD_LIBRARY_PATH=" + std::string(library_path != nullptr ? library_path : "");
    const std::array<char*, 3> arguments{loader.data(), real_path.data(), nullptr};
    const std::array<char*, 3> environment{trace.data(), search.data(), nullptr};

    const int output = memfd_create("libraries", MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    pid_t child = 0;
    const int error = posix_spawn(&child, loader.c_str(), &actions, nullptr, arguments.data(), environment.data());
    posix_spawn_file_actions_destroy(&actions);
    int status = 0;
    while (error == 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    const std::string text = error == 0 ? read_file("/proc/self/fd/" + std::to_string(output)) : std::strerror(error);
    close(output);
    if (error != 0 || status != 0) {
        throw InputError("cannot list the libraries of " + program + ": " + std::string(trim(text)));
    }
    return text;
}

}  // namespace

std::vector<std::string> function_symbols(const std::string& path, Bytes least_code) {
    std::vector<std::string> names;
    for (const Symbol& symbol : FunctionTable(ElfFile(path))) {
        if (symbol.code.size() >= least_code) names.emplace_back(symbol.name);
    }
    return names;
}

std::vector<std::pair<std::string, Bytes>> variable_symbols(const std::string& path) {
    const ElfFile file(path);
    std::vector<std::pair<std::string, Bytes>> variables;
    for (const Symbol& symbol : file.variables()) variables.emplace_back(symbol.name, symbol.code.size());
    return variables;
}

std::vector<std::string> needed_libraries(const std::string& path) {
    if (!ElfFile(path).needs_libraries()) return {};  // the loader would run a static program, not list it
    const std::string listing = trace_loader(path);
    std::vector<std::string> paths;
    // Each line is "\tNAME => PATH (0xADDRESS)", "\tPATH (0xADDRESS)" or "\tNAME => not found".
    for (std::string& line : split(listing, '\n')) {
        const std::size_t address = line.rfind(" (0x");
        if (!line.starts_with('\t') || address == std::string::npos) continue;
        line.resize(address);
        const std::size_t arrow = line.find(" => ");
        line.erase(0, arrow != std::string::npos ? arrow + std::strlen(" => ") : 1);
        if (access(line.c_str(), F_OK) == 0) paths.push_back(line);  // the kernel's vDSO is no file
    }
    return paths;
}

}  // namespace memplace::symbols
