#include "interposer/entry/guards/requests.h"

#include <array>
#include <atomic>
#include <utility>

#include "interposer/job/this_thread.h"
#include "policy/base/hash.h"

namespace memplace::entry::requests {

struct Completion::Transfer {
    std::atomic<std::uint32_t> name;  ///< 0 unless it is under way
    /// Where the call that may complete it has its handle; kReserved while the record is being filled or emptied.
    std::atomic<Address> handle;
    Transfer* next;
    replica::Borrowed borrowed;
};

namespace {

using Transfer = Completion::Transfer;

constexpr unsigned kTransferBits = 10;
constexpr std::size_t kMostTransferProbes = 16;
constexpr Address kReserved = 1;

constinit std::array<Transfer, 1U << kTransferBits> transfers{};
constinit std::atomic<std::size_t> transfer_count{0};
constinit std::atomic<std::size_t> size_of_handle{0};

Transfer& transfer_for(std::uint32_t name, std::size_t probe) {
    return transfers[(slot_of(name, kTransferBits) + probe) % transfers.size()];
}

std::uint32_t name_at(Address handle) {
    return *reinterpret_cast<const std::uint32_t*>(handle);
}

/// All of a library's handles have one size, so it is asked for one that costs nothing. 0 if it gives none.
std::size_t learn_size_of_handle(const void* caller) {
    using Function = int (*)(std::uint64_t*);
    const auto create = reinterpret_cast<Function>(find_definition("PMPI_Info_create", nullptr, caller));
    const auto release = reinterpret_cast<Function>(find_definition("PMPI_Info_free", nullptr, caller));
    std::uint64_t handle = ~std::uint64_t{0};
    const job::Busy busy;
    if (create == nullptr || release == nullptr || create(&handle) != 0) return 0;
    const std::size_t size = handle >> 32 == ~std::uint32_t{0} ? sizeof(int) : sizeof(void*);
    release(&handle);
    return size;
}

/// Calls `each` with the transfers of that handle, which are then the caller's. A profiling tool makes it two.
void claim(Address handle, const auto& each) {
    const std::uint32_t name = name_at(handle);
    for (std::size_t probe = 0; name != 0 && probe < kMostTransferProbes; ++probe) {
        Transfer& transfer = transfer_for(name, probe);
        Address none = 0;
        if (transfer.name != name || !transfer.handle.compare_exchange_strong(none, handle)) continue;
        transfer.name == name ? each(transfer) : transfer.handle.store(0);
    }
}

void end(Transfer& transfer) {
    transfer.name = 0;
    transfer.handle = 0;
    --transfer_count;
}

}  // namespace

void begin(Address request, replica::ForeignWrites& writes, const void* caller) {
    replica::Borrowed borrowed = writes.take_borrowed();
    if (size_of_handle == 0) size_of_handle = learn_size_of_handle(caller);
    const std::uint32_t name = size_of_handle == 0 ? 0 : name_at(request);
    for (std::size_t probe = 0; name != 0 && probe < kMostTransferProbes; ++probe) {
        Transfer& transfer = transfer_for(name, probe);
        Address none = 0;
        if (transfer.name != 0 || !transfer.handle.compare_exchange_strong(none, kReserved)) continue;
        const bool is_free = transfer.name == 0;
        if (is_free) {
            transfer.borrowed = borrowed;
            ++transfer_count;
            transfer.name = name;
        }
        transfer.handle = 0;
        if (is_free) return;
    }
    borrowed.pin_and_give_back();
}

void frees(const Arguments& a, replica::ForeignWrites& /*writes*/) {
    if (transfer_count == 0 || a[0] == 0) return;
    claim(a[0], [](Transfer& transfer) {
        transfer.borrowed.pin_and_give_back();
        end(transfer);
    });
}

Completion::Completion(Address handles, std::size_t count) {
    if (transfer_count.load(std::memory_order_relaxed) == 0 || handles == 0 || size_of_handle == 0) return;
    for (std::size_t index = 0; index < count; ++index)
        claim(handles + index * size_of_handle,
              [&](Transfer& transfer) { transfer.next = std::exchange(first_, &transfer); });
}

Completion::~Completion() {
    while (Transfer* transfer = first_) {
        first_ = transfer->next;
        if (name_at(transfer->handle) == transfer->name) {
            transfer->handle = 0;
        } else {
            transfer->borrowed.give_back();
            end(*transfer);
        }
    }
}

void forget_library() {
    if (transfer_count == 0) size_of_handle = 0;
}

}  // namespace memplace::entry::requests
