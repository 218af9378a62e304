// Registers unwind tables as a JIT does, then throws. libgcc sorts new tables with malloc, under its own lock.
#include <cstdint>
#include <cstdio>

#include "test-apps/hazards/common.h"

extern "C" void __register_frame(void* table);
extern "C" void __deregister_frame(void* table);

namespace {

// The least .eh_frame: a common entry without instructions, one function's entry, and the end mark.
struct Table {
    std::uint32_t common_length = 12, common_id = 0;
    std::uint8_t version = 1, augmentation = 0, code_alignment = 1, data_alignment = 0x78, return_column = 16;
    std::uint8_t padding[3] = {};
    std::uint32_t function_length = 20, distance_to_common = 20;
    const char* start = nullptr;
    std::uintptr_t size = 1;
    std::uint32_t end = 0;
};

constexpr int kTables = 200;
Table tables[kTables];
char generated_code[kTables];

}  // namespace

int main() {
    int caught = 0;
    for (int index = 0; index < kTables; ++index) {
        tables[index].start = &generated_code[index];
        __register_frame(&tables[index]);
        try {
            churn(static_cast<std::size_t>(index) * 5, 5);
            throw 1;
        } catch (int one) {
            caught += one;
        }
    }
    for (Table& table : tables) __deregister_frame(&table);
    std::printf("caught %d\n", caught);
}
