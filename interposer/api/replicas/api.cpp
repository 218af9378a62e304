// The C functions of replicas.h: they check arguments, and turn exceptions into error codes.

#include "interposer/api/include/memplace/replicas.h"
#include "interposer/api/replicas/area.h"
#include "policy/base/error.h"

struct memplace_area : memplace::areas::Area {
    using Area::Area;
};
struct memplace_replicaset : memplace::areas::ReplicaSet {
    using ReplicaSet::ReplicaSet;
};

namespace {

using memplace::InputError;

thread_local std::string last_error;

int attempt(const auto& work) {
    try {
        work();
        return MEMPLACE_REPLICAS_OK;
    } catch (const std::bad_alloc&) {
        last_error = "no memory";
        return MEMPLACE_REPLICAS_NO_MEMORY;
    } catch (const std::exception& error) {
        last_error = error.what();
        return MEMPLACE_REPLICAS_BAD_ARGUMENT;
    }
}

template <typename Pointee>
Pointee* given(Pointee* pointer, const std::string& name) {
    if (pointer == nullptr) throw InputError(name + " is null");
    return pointer;
}

}  // namespace

const char* memplace_replicas_error() {
    return last_error.c_str();
}

int memplace_area_create(memplace_area** area, const char* place, const char* nodes) {
    return attempt([&] {
        *given(area, "area") = nullptr;
        *area = new memplace_area(given(place, "place"), nodes == nullptr ? "" : nodes);
    });
}

const char* memplace_area_reason(const memplace_area* area) {
    return area == nullptr ? "" : area->reason();
}

void* memplace_area_allocate(memplace_area* area, size_t size) {
    void* block = nullptr;
    attempt([&] { block = given(area, "area")->allocate(size); });
    return block;
}

int memplace_area_free(memplace_area* area, void* block) {
    return block == nullptr ? MEMPLACE_REPLICAS_OK : attempt([&] { given(area, "area")->free(block); });
}

void memplace_area_destroy(memplace_area* area) {
    delete area;
}

int memplace_replicaset_create(memplace_replicaset** set, size_t size, int criterion) {
    using memplace::topology::Criterion;
    return attempt([&] {
        *given(set, "set") = nullptr;
        if (criterion != MEMPLACE_BEST_BANDWIDTH && criterion != MEMPLACE_BEST_LATENCY)
            throw InputError("criterion must be MEMPLACE_BEST_BANDWIDTH or MEMPLACE_BEST_LATENCY");
        *set = new memplace_replicaset(
            size, criterion == MEMPLACE_BEST_LATENCY ? Criterion::kLatency : Criterion::kBandwidth);
    });
}

int memplace_replicaset_init(memplace_replicaset* set, const void* data) {
    return attempt([&] { given(set, "set")->fill(given(data, "data")); });
}

const void* memplace_replicaset_closest(const memplace_replicaset* set) {
    return set == nullptr ? nullptr : set->closest();
}

int memplace_replicaset_copies(const memplace_replicaset* set) {
    return set == nullptr ? 0 : static_cast<int>(set->copies());
}

const char* memplace_replicaset_reason(const memplace_replicaset* set) {
    return set == nullptr ? "" : set->reason().c_str();
}

void memplace_replicaset_destroy(memplace_replicaset* set) {
    delete set;
}
