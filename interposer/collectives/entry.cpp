// The exported MPI functions. They know no MPI's types, so they can pass any library's calls on untouched.
//
// The work is done under the PMPI_ names. Every Fortran binding of both libraries ends in the MPI_ or the PMPI_ name
// of the C function, with handles and MPI_IN_PLACE already translated, so Fortran needs no entry points of its own.
// A profiling tool that wraps the MPI_ names still sees every call, whichever side of us it is loaded on.
#include <climits>
#include <cstdlib>
#include <cstring>
#include <string>
#include <type_traits>

#include "interposer/collectives/calls.h"
#include "interposer/collectives/process/link.h"

namespace memplace::collectives {
namespace {

bool serves_library() {
    static const bool serves = [] {
        const std::optional<std::string> obstacle = bind_to_library();
        // Calls that we pass on reach the preload for the next MPI, so only the last one speaks.
        if (obstacle && find_in_sibling("MPI_Barrier") == nullptr && is_first_rank()) {
            say(*obstacle + "; its collectives run untouched");
        }
        return !obstacle;
    }();
    return serves;
}

// Where one exported name leads.
struct Route {
    void* next;
    bool ours;            // we get the first try
    bool narrow = false;  // `next` takes its counts as ints
};

Route route_of(const std::string& name) {
    const bool serves = serves_library();
    void* next = serves ? nullptr : find_in_sibling(name.c_str());
    if (next == nullptr) next = find_beyond(name.c_str());
    if (next != nullptr) {
        const bool next_is_tool = serves && name.starts_with("MPI_") &&
                                  std::strcmp(file_holding(next), file_holding(find_beyond("PMPI_Comm_rank"))) != 0;
        return {next, serves && !next_is_tool};
    }
    if (!name.ends_with("_c")) {
        say("the program calls " + name + ", which no MPI library in it defines");
        std::abort();
    }
    // The program looked for a large-count function that its library lacks, and found ours.
    Route plain = route_of(name.substr(0, name.size() - 2));
    plain.narrow = true;
    return plain;
}

void expect_narrow(auto argument) {
    if constexpr (std::is_same_v<decltype(argument), Count>) {
        if (argument <= INT_MAX) return;
        say("the program's MPI library cannot take a count of " + std::to_string(argument));
        std::abort();
    }
}

template <typename Attempt, typename... Arguments>
int dispatch(const Route& route, Attempt attempt, Arguments... arguments) {
    if (route.ours) {
        if (const Outcome outcome = attempt(arguments...)) return *outcome;
    }
    if (route.narrow) (expect_narrow(arguments), ...);
    return reinterpret_cast<int (*)(Arguments...)>(route.next)(arguments...);
}

template <typename Attempt, typename... Arguments>
int dispatch_timed(const Route& route, Attempt attempt, Arguments... arguments) {
    Lap lap;
    const int error = dispatch(route, [&](auto... all) { return attempt(lap, all...); }, arguments...);
    if (lap.has_started()) lap.stop();
    return error;
}

int release(const Route& route, void* comm) {
    const auto next = reinterpret_cast<int (*)(void*)>(route.next);
    return route.ours ? free_communicator(comm, next) : next(comm);
}

template <typename... Arguments>
int initialize(const Route& route, Arguments... arguments) {
    const int error = reinterpret_cast<int (*)(Arguments...)>(route.next)(arguments...);
    if (route.ours && error == 0) await_all_ranks();
    return error;
}

int merge(const Route& route, Handle comm, int is_high, void* merged) {
    note_merge();
    return reinterpret_cast<int (*)(Handle, int, void*)>(route.next)(comm, is_high, merged);
}

}  // namespace

#define MEMPLACE_EXPORT(name, parameters, body)                     \
    extern "C" [[gnu::visibility("default")]] int name parameters { \
        static const Route route = route_of(#name);                 \
        return body;                                                \
    }

#define MEMPLACE_ENTRY(name, parameters, body)    \
    MEMPLACE_EXPORT(MPI_##name, parameters, body) \
    MEMPLACE_EXPORT(PMPI_##name, parameters, body)

// One rank may make a call in MPI 4's large-count form, and another in the plain one.
#define MEMPLACE_ENTRIES_WITH_COUNT(suffix, Number)                                                                  \
    MEMPLACE_ENTRY(Bcast##suffix, (void* buffer, Number count, Handle type, int root, Handle comm),                  \
                   dispatch(route, try_broadcast, buffer, count, type, root, comm))                                  \
    MEMPLACE_ENTRY(Reduce##suffix,                                                                                   \
                   (const void* send, void* receive, Number count, Handle type, Handle op, int root, Handle comm),   \
                   dispatch(route, try_reduce, send, receive, count, type, op, root, comm))                          \
    MEMPLACE_ENTRY(Allreduce##suffix,                                                                                \
                   (const void* send, void* receive, Number count, Handle type, Handle op, Handle comm),             \
                   dispatch_timed(route, try_allreduce, send, receive, count, type, op, comm))                       \
    MEMPLACE_ENTRY(Allgather##suffix,                                                                                \
                   (const void* send, Number send_count, Handle send_type, void* receive, Number count, Handle type, \
                    Handle comm),                                                                                    \
                   dispatch_timed(route, try_allgather, send, send_count, send_type, receive, count, type, comm))

MEMPLACE_ENTRY(Init, (int* count, char*** arguments), initialize(route, count, arguments))
MEMPLACE_ENTRY(Init_thread, (int* count, char*** arguments, int wanted, int* provided),
               initialize(route, count, arguments, wanted, provided))
MEMPLACE_ENTRY(Intercomm_merge, (Handle comm, int is_high, void* merged), merge(route, comm, is_high, merged))
MEMPLACE_ENTRY(Barrier, (Handle comm), dispatch(route, try_barrier, comm))
MEMPLACE_ENTRIES_WITH_COUNT(, int)
MEMPLACE_ENTRIES_WITH_COUNT(_c, Count)
MEMPLACE_ENTRY(Comm_free, (void* comm), release(route, comm))
MEMPLACE_ENTRY(Comm_disconnect, (void* comm), release(route, comm))

}  // namespace memplace::collectives
