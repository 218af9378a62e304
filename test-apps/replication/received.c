// Two ranks wait until their tables are mapped from files. Then rank 0 writes to those of rank 1 in each of MPI's ways,
// after most of which they are mapped from files again.
// As a plugin, it is run by a host that knows nothing of MPI.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/tables.h"

enum { kTableSize = 4 << 20, kWords = kTableSize / 8 };
enum Way {
    kReceive,
    kProfilingName,
    kLateReceive,
    kBroadcast,
    kScatter,
    kLateBroadcast,
    kWindow,
    kFreedRequest,
    kFromBottom,
    kFromOtherBlock,
    kWays
};

static int rank;

// The buffer that the call names is not the table: the datatype leads there.
static void receive_from(void* base, uint64_t* table) {
    MPI_Datatype type;
    MPI_Type_create_hindexed(1, (int[]){kWords}, (MPI_Aint[]){(MPI_Aint)table - (MPI_Aint)base}, MPI_UINT64_T, &type);
    MPI_Type_commit(&type);
    MPI_Request request;
    MPI_Irecv(base, 1, type, 0, 0, MPI_COMM_WORLD, &request);
    CHECK(!is_file_backed(table) && !is_file_backed(table + kWords - 1));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Type_free(&type);
}

static void transfer(enum Way way, uint64_t* table, uint64_t* news) {
    MPI_Request request;
    MPI_Win window;
    if ((way <= kLateReceive || way >= kFreedRequest) && rank == 0) {
        sleep_milliseconds(way == kLateReceive ? 2000 : 0);
        MPI_Send(news, kWords, MPI_UINT64_T, 1, 0, MPI_COMM_WORLD);
    } else if (way == kReceive || way == kProfilingName) {
        (way == kReceive ? MPI_Recv : PMPI_Recv)(table, kWords, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (way == kLateReceive) {
        MPI_Irecv(table, kWords, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, &request);
        sleep_milliseconds(2000);
        CHECK(!is_file_backed(table + kWords / 2));
        MPI_Waitall(2, (MPI_Request[]){MPI_REQUEST_NULL, request}, (MPI_Status[2]){0});
    } else if (way == kLateBroadcast) {
        MPI_Ibcast(rank == 0 ? news : table, kWords, MPI_UINT64_T, 0, MPI_COMM_WORLD, &request);
        for (int is_done = 0; !is_done; sleep_milliseconds(1)) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    } else if (way == kFreedRequest) {
        MPI_Irecv(table, kWords, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    } else if (way >= kFromBottom) {
        receive_from(way == kFromBottom ? MPI_BOTTOM : news, table);
    } else if (way == kBroadcast) {
        MPI_Bcast(rank == 0 ? news : table, kWords, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    } else if (way == kScatter) {
        MPI_Scatterv(news, (int[]){0, kWords}, (int[]){0, 0}, MPI_UINT64_T, table, rank * kWords, MPI_UINT64_T, 0,
                     MPI_COMM_WORLD);
    } else {
        MPI_Win_create(table, kTableSize, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        MPI_Win_fence(0, window);
        if (rank == 0) MPI_Put(news, kWords, MPI_UINT64_T, 1, 0, kWords, MPI_UINT64_T, window);
        MPI_Win_fence(0, window);
        MPI_Win_free(&window);
    }
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    uint64_t* news = load_table(kTableSize, 99);
    uint64_t* tables[kWays];
    for (enum Way way = 0; way < kWays; ++way) tables[way] = load_table(kTableSize, way);
    for (enum Way way = 0; way < kWays; ++way) await_file_backed(tables[way] + kWords - 1);

    for (enum Way way = 0; way < kWays; ++way) {
        transfer(way, tables[way], news);
        MPI_Barrier(MPI_COMM_WORLD);
        for (size_t i = 0; i < kWords; ++i) CHECK(read_word(tables[way], i) == table_word(rank == 1 ? 99 : way, i));
    }
    for (enum Way way = 0; way < kWindow; ++way) await_file_backed(tables[way] + kWords / 2);
    // By the time that a newer table is mapped, the others would be too.
    uint64_t* newer = load_table(kTableSize, 98);
    await_file_backed(newer + kWords - 1);
    for (enum Way way = kWindow; way <= kFromBottom && rank == 1; ++way)
        CHECK(!is_file_backed(tables[way] + kWords / 2));
    if (rank == 1) puts("all arrived");
    return MPI_Finalize();
}
