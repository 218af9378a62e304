// The C functions: they check their arguments, and turn exceptions into codes.

#include <string>

#include "interposer/api/stage/pipeline.h"
#include "interposer/stream/copier.h"

using memplace::stage::Refusal;
using memplace::stream::best_copier;

struct memplace_stage : memplace::stage::Pipeline {
    using Pipeline::Pipeline;
};

namespace {

constexpr int kMostHelpers = 256;
constexpr memplace::Bytes kLargestBatch = 16 * memplace::kTiB;

thread_local std::string last_error;

void require(bool holds, const char* cause) {
    if (!holds) throw Refusal(MEMPLACE_STAGE_BAD_ARGUMENT, cause);
}

int guarded(const char* function, const auto& body) {
    try {
        body();
        return MEMPLACE_STAGE_OK;
    } catch (const std::exception& error) {
        last_error = std::string(function) + ": " + error.what();
        const auto* refusal = dynamic_cast<const Refusal*>(&error);
        return refusal != nullptr ? refusal->status : MEMPLACE_STAGE_NO_RESOURCES;
    }
}

memplace_stage& checked(memplace_stage* stage) {
    require(stage != nullptr, "the stage is NULL");
    return *stage;
}

}  // namespace

int memplace_stage_create(size_t batch_bytes, int helpers, int node, memplace_stage** stage) {
    return guarded(__func__, [&] {
        require(stage != nullptr, "the place for the stage is NULL");
        *stage = nullptr;
        require(batch_bytes > 0 && batch_bytes <= kLargestBatch, "batch_bytes must be from 1 byte to 16 TiB");
        require(helpers >= 0 && helpers <= kMostHelpers, "helpers must be from 0 to 256");
        const auto number = static_cast<memplace::Node>(node);
        const bool is_local = node == MEMPLACE_STAGE_LOCAL_NODE;
        require(is_local || number < memplace::kMaxNodes, "node must be a node's number or MEMPLACE_STAGE_LOCAL_NODE");
        *stage = new memplace_stage(batch_bytes, static_cast<unsigned>(helpers),
                                    is_local ? std::nullopt : std::optional(number));
    });
}

void memplace_stage_destroy(memplace_stage* stage) {
    delete stage;
}

int memplace_stage_add(memplace_stage* stage, const memplace_stage_part* parts, size_t count) {
    return guarded(__func__, [&] {
        require(parts != nullptr && count > 0 && count <= MEMPLACE_STAGE_MAX_PARTS, "a batch has from 1 to 256 parts");
        checked(stage).add({parts, count});
    });
}

int memplace_stage_next(memplace_stage* stage, void** copies) {
    return guarded(__func__, [&] {
        require(copies != nullptr, "the place for the copies is NULL");
        checked(stage).next(copies);
    });
}

int memplace_stage_finish(memplace_stage* stage) {
    return guarded(__func__, [&] { checked(stage).finish(); });
}

int memplace_stage_get_counts(memplace_stage* stage, memplace_stage_counts* counts) {
    return guarded(__func__, [&] {
        require(counts != nullptr, "the place for the counts is NULL");
        *counts = checked(stage).counts();
    });
}

const char* memplace_stage_error() {
    return last_error.c_str();
}

void memplace_stage_copy(void* to, const void* from, size_t bytes) {
    best_copier().copy(to, from, bytes);
}

size_t memplace_stage_write_back(void* to, const void* from, size_t bytes) {
    return best_copier().write_back(to, from, bytes);
}

const char* memplace_stage_instructions() {
    return best_copier().name;
}
