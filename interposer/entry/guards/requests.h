// MPI's requests that have borrowed replicated blocks, so that each loan ends with its transfer. Any thread may call
// it.
//
// A handle is an int in some MPI libraries and a pointer in others. Its low 32 bits serve as its name in both.
#pragma once

#include "interposer/entry/guards/guards.h"
#include "interposer/features/replica/foreign_writes.h"

namespace memplace::entry::requests {

/// A call has started a transfer and stored its handle at `request`. This takes the call's loans over.
void begin(Address request, replica::ForeignWrites& writes, const void* caller);

/// The effect of MPI_Request_free, after which the transfer goes on unseen.
void frees(const Arguments& a, replica::ForeignWrites& writes);

/// Lives around a call that may complete some of `count` requests. MPI resets the handles of those.
class Completion {
public:
    Completion(Address handles, std::size_t count);
    Completion(const Completion&) = delete;
    ~Completion();

    bool concerns_any() const { return first_ != nullptr; }

    struct Transfer;

private:
    Transfer* first_ = nullptr;
};

/// The MPI library may have been unloaded.
void forget_library();

}  // namespace memplace::entry::requests
