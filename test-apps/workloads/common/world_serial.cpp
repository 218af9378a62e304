#include "test-apps/workloads/common/world.h"

namespace workload::world {

void start(int& /*argc*/, char**& /*argv*/) {}
void stop() {}
int rank() {
    return 0;
}
int size() {
    return 1;
}
void sum(std::span<std::uint64_t> /*values*/) {}
std::vector<Message> exchange(std::vector<Message> outgoing) {
    return outgoing;
}

}  // namespace workload::world
