#include "interposer/job/leave_mpi.h"

#include <dlfcn.h>

#include "interposer/loader/exports.h"
#include "interposer/os/process.h"
#include "interposer/support/helper_threads.h"

namespace memplace::job {
namespace {

constexpr Nanoseconds kWaitForRanks = 10 * kSecond;

/// Interpreters load MPI into a scope of its own.
template <typename Function>
Function* find_in_mpi(const char* name) {
    void* function = dlsym(RTLD_DEFAULT, name);
    return reinterpret_cast<Function*>(function != nullptr ? function : loader::find_in_any_scope(name, nullptr));
}

bool mpi_affirms(const char* question) {
    auto* ask = find_in_mpi<int(int*)>(question);
    int answer = 0;
    return ask != nullptr && ask(&answer) == 0 && answer != 0;
}

void* exit_when_out_of_patience(void* /*unused*/) {
    os::sleep(kWaitForRanks);
    os::exit_now(0);
}

}  // namespace

void leave_mpi() {
    if (!mpi_affirms("PMPI_Initialized") || mpi_affirms("PMPI_Finalized") || !mpi_affirms("PMPI_Is_thread_main"))
        return;
    auto* finalize = find_in_mpi<int()>("MPI_Finalize");
    if (finalize != nullptr && helper_threads::start(exit_when_out_of_patience, nullptr)) finalize();
}

}  // namespace memplace::job
