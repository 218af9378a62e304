#include "interposer/collectives/mpi/library.h"

#include <atomic>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "interposer/collectives/process/link.h"

namespace memplace::collectives {
namespace {

// Any library's limit, not only that of the one we are built for.
constexpr std::size_t kLongestVersion = 65536;

std::atomic<bool> thread_multiple = true;
MPI_Comm self_alone;

template <typename Function>
bool bind(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(find_beyond(name));
    return function != nullptr;
}

std::string library_version() {
    if (!bind(mpi.Get_library_version, "PMPI_Get_library_version")) return "";
    std::vector<char> text(kLongestVersion);
    int length = 0;
    mpi.Get_library_version(text.data(), &length);
    const std::string_view version = text.data();
    return std::string(version.substr(0, version.find_first_of(",\n")));
}

}  // namespace

Library mpi;

void* library_variable(const char* name) {
    return find_variable(name, reinterpret_cast<const void*>(mpi.Get_library_version));
}

std::optional<std::string> bind_to_library() {
    const std::string version = library_version();
    if (version.empty()) return "the program's MPI library does not say which it is";
    // A library may also be built for the standard's own binary interface, where handles differ.
    const std::string_view file = file_holding(reinterpret_cast<const void*>(mpi.Get_library_version));
    if (!is_our_flavour(version) || file.find("libmpi_abi") != std::string_view::npos) {
        return "no loaded preload was built for the program's MPI library, \"" + version + "\"";
    }
#define MEMPLACE_BIND(name) \
    if (!bind(mpi.name, "PMPI_" #name)) return "the program's MPI library lacks PMPI_" #name;
    MEMPLACE_MPI_FUNCTIONS(MEMPLACE_BIND)
#undef MEMPLACE_BIND
    bind(mpi.Type_get_envelope_c, "PMPI_Type_get_envelope_c");
    mpi.world = MPI_COMM_WORLD;
    mpi.null_comm = MPI_COMM_NULL;
    mpi.null_type = MPI_DATATYPE_NULL;
    return std::nullopt;
}

bool mpi_is_running() {
    int initialized = 0;
    int finalized = 0;
    mpi.Initialized(&initialized);
    mpi.Finalized(&finalized);
    return initialized != 0 && finalized == 0;
}

void prepare_library() {
    int level = MPI_THREAD_MULTIPLE;
    mpi.Query_thread(&level);
    thread_multiple = level == MPI_THREAD_MULTIPLE;
    // A split, unlike a duplicate, does not run the program's attribute callbacks.
    mpi.Comm_split(MPI_COMM_SELF, 0, 0, &self_alone);
}

bool calls_may_overlap() {
    return thread_multiple.load(std::memory_order_relaxed);
}

MPI_Comm private_comm() {
    return self_alone;
}

void abort_job(const std::string& cause) {
    constexpr int kOurFailure = 125;
    say(cause);
    mpi.Abort(mpi.world, kOurFailure);
    std::abort();
}

}  // namespace memplace::collectives
