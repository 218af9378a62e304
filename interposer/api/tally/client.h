// A compute rank's side of a tally. It checks each call's arguments and order, and leaves the bins to Bins.
// Thread-safe: scores and reads run side by side where Bins allows, and every other call waits for them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "interposer/api/tally/bins.h"
#include "interposer/api/tally/group.h"
#include "interposer/api/tally/waiting.h"

namespace memplace::tally {

class Client {
public:
    Client(const Group& compute, std::int64_t bin_count, std::unique_ptr<Bins> bins);

    void begin_batch();
    void score(std::int64_t first, std::int64_t count, const double* scores);
    void read(std::int64_t first, std::int64_t count, double* mean, double* standard_error);
    std::int64_t batches() const;

    // The rest is collective.
    void end_batch();
    void write(const char* path);
    void checkpoint(const char* path);
    void resume(const char* path);
    // Releases the servers, even if it throws.
    void close();

private:
    enum class Call { kEndBatch, kWrite, kCheckpoint, kResume, kDestroy };

    std::string mismatch(Call call) const;
    void meet(Call call) const;
    std::string meet_over_file(Call call, const char* path) const;
    void require_range(std::int64_t first, std::int64_t count) const;
    void require_results() const;

    const Group& compute_;
    std::int64_t bin_count_;
    std::unique_ptr<Bins> bins_;
    mutable StripedLock lock_;
    bool has_one_caller_;
    std::int64_t batches_ = 0;
    bool in_batch_ = false;
};

}  // namespace memplace::tally
