// The C interface. It turns exceptions into statuses, and ties a tally's life to MPI's.
#include <cstdio>
#include <memory>
#include <string>
#include <thread>

#include "interposer/api/include/memplace/tally.h"
#include "interposer/api/tally/error.h"
#include "interposer/api/tally/member.h"

using namespace memplace::tally;

static_assert(static_cast<int>(Status::kThreadLevel) == MEMPLACE_TALLY_THREAD_LEVEL);

struct memplace_tally {
    std::unique_ptr<Group> world;
    std::unique_ptr<Member> member;  // null once MPI_Finalize has closed the tally
    std::thread::id only_thread;     // the one that may call, if MPI allows just one
    int finalize_hook = MPI_KEYVAL_INVALID;
};

namespace {

thread_local std::string last_error;

template <typename Body>
int status_of(Body body) noexcept {
    try {
        body();
        return MEMPLACE_TALLY_OK;
    } catch (...) {
        const Error error = caught_error();
        last_error = error.what();
        return static_cast<int>(error.status());
    }
}

void require_usable(MPI_Comm comm) {
    int started = 0;
    int finished = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    if (started == 0 || finished != 0) fail(Status::kOutOfOrder, "create a tally between MPI_Init and MPI_Finalize");
    if (comm == MPI_COMM_NULL) fail(Status::kBadArgument, "the communicator is MPI_COMM_NULL");
    int is_inter = 0;
    MPI_Comm_test_inter(comm, &is_inter);
    if (is_inter != 0) fail(Status::kBadArgument, "the communicator is an intercommunicator");
}

Member& member_of(const memplace_tally* tally) {
    if (tally == nullptr) fail(Status::kBadArgument, "the tally is NULL");
    if (!tally->member) fail(Status::kOutOfOrder, "MPI_Finalize has closed this tally");
    if (tally->only_thread != std::thread::id() && tally->only_thread != std::this_thread::get_id()) {
        fail(Status::kThreadLevel,
             "calls from a second thread need MPI_Init_thread with MPI_THREAD_SERIALIZED or more");
    }
    return *tally->member;
}

int leave(memplace_tally& tally) {
    const int status = status_of([&] { tally.member->leave(); });
    tally.member.reset();
    tally.world.reset();
    return status;
}

// MPI_Finalize first deletes the attributes of MPI_COMM_SELF. Without this, servers would wait for ever for a program
// that never destroys its tally.
int on_finalize(MPI_Comm /*comm*/, int /*key*/, void* attribute, void* /*state*/) {
    auto& tally = *static_cast<memplace_tally*>(attribute);
    if (tally.member && leave(tally) != MEMPLACE_TALLY_OK) std::fprintf(stderr, "memplace: %s\n", last_error.c_str());
    return MPI_SUCCESS;
}

MPI_Comm hand_over_compute(const Member& member, MPI_Comm parent) {
    MPI_Comm compute = member.duplicate_compute();
    if (compute == MPI_COMM_NULL) return compute;
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(parent, &handler);
    MPI_Comm_set_errhandler(compute, handler);
    MPI_Errhandler_free(&handler);
    return compute;
}

}  // namespace

int memplace_tally_create(MPI_Comm comm, const memplace_tally_options* options, memplace_tally** tally,
                          MPI_Comm* compute) {
    if (tally != nullptr) *tally = nullptr;
    if (compute != nullptr) *compute = MPI_COMM_NULL;
    return status_of([&] {
        require_usable(comm);
        auto created = std::make_unique<memplace_tally>();
        created->world = std::make_unique<Group>(duplicate(comm));
        created->world->together([&] {
            if (options != nullptr && tally != nullptr && compute != nullptr) return;
            fail(Status::kBadArgument, "an argument of memplace_tally_create is NULL");
        });
        created->member = std::make_unique<Member>(*created->world, *options);

        if (!allows_several_threads()) created->only_thread = std::this_thread::get_id();
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &created->finalize_hook, nullptr);
        MPI_Comm_set_attr(MPI_COMM_SELF, created->finalize_hook, created.get());

        *compute = hand_over_compute(*created->member, comm);
        *tally = created.release();
    });
}

// For tally.f90, whose communicators are integers.
extern "C" [[gnu::visibility("default")]] int memplace_tally_create_fortran(MPI_Fint comm,
                                                                            const memplace_tally_options* options,
                                                                            memplace_tally** tally, MPI_Fint* compute) {
    *tally = nullptr;
    // Handles cannot be converted unless MPI is running.
    if (const int status = status_of([] { require_usable(MPI_COMM_SELF); })) return status;
    MPI_Comm handle = MPI_COMM_NULL;
    const int status = memplace_tally_create(MPI_Comm_f2c(comm), options, tally, &handle);
    *compute = MPI_Comm_c2f(handle);
    return status;
}

int memplace_tally_serve(memplace_tally* tally) {
    return status_of([&] { member_of(tally).serve(); });
}

int memplace_tally_begin_batch(memplace_tally* tally) {
    return status_of([&] { member_of(tally).client().begin_batch(); });
}

int memplace_tally_score(memplace_tally* tally, int64_t first, int64_t count, const double* scores) {
    return status_of([&] { member_of(tally).client().score(first, count, scores); });
}

int memplace_tally_end_batch(memplace_tally* tally) {
    return status_of([&] { member_of(tally).client().end_batch(); });
}

int64_t memplace_tally_batches(const memplace_tally* tally) {
    int64_t batches = -1;
    status_of([&] { batches = member_of(tally).client().batches(); });
    return batches;
}

int memplace_tally_read(memplace_tally* tally, int64_t first, int64_t count, double* mean, double* standard_error) {
    return status_of([&] { member_of(tally).client().read(first, count, mean, standard_error); });
}

int memplace_tally_write(memplace_tally* tally, const char* path) {
    return status_of([&] { member_of(tally).client().write(path); });
}

int memplace_tally_checkpoint(memplace_tally* tally, const char* path) {
    return status_of([&] { member_of(tally).client().checkpoint(path); });
}

int memplace_tally_resume(memplace_tally* tally, const char* path) {
    return status_of([&] { member_of(tally).client().resume(path); });
}

int memplace_tally_destroy(memplace_tally* tally) {
    if (tally == nullptr) return MEMPLACE_TALLY_OK;
    int status = MEMPLACE_TALLY_OK;
    if (tally->member) {
        if (const int refusal = status_of([&] { member_of(tally); })) return refusal;
        status = leave(*tally);
        MPI_Comm_delete_attr(MPI_COMM_SELF, tally->finalize_hook);
        MPI_Comm_free_keyval(&tally->finalize_hook);
    }
    delete tally;
    return status;
}

const char* memplace_tally_error(void) {
    return last_error.c_str();
}
