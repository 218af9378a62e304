// Three buffers that take turns: one is filled, one is worked on, and one is written back.
// One thread at a time may call it. While it waits, that thread copies too.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <span>
#include <stdexcept>
#include <thread>
#include <vector>

#include "interposer/api/include/memplace/stage.h"
#include "interposer/api/stage/buffer.h"

namespace memplace::stage {

struct Refusal : std::runtime_error {
    Refusal(memplace_stage_status code, const std::string& cause) : std::runtime_error(cause), status(code) {}
    memplace_stage_status status;
};

/// Its functions throw a Refusal for a mistake of the caller's, and change nothing then.
class Pipeline {
public:
    Pipeline(Bytes batch_size, unsigned helpers, std::optional<Node> node);
    Pipeline(const Pipeline&) = delete;
    ~Pipeline();

    void add(std::span<const memplace_stage_part> parts);
    void next(void** copies);
    void finish();
    memplace_stage_counts counts();

private:
    static constexpr std::size_t kBuffers = 3;
    using Lock = std::unique_lock<std::mutex>;

    struct Part : memplace_stage_part {
        Bytes offset;  ///< of its copy, in the buffer
    };
    struct Batch {
        enum class State : std::uint8_t { kQueued, kComing, kInUse, kGoing };
        /// Whether all the copying of this state is over.
        bool is_settled() const { return next_part == parts.size() && copying == 0; }
        void enter(State next);
        void skip_idle_parts();

        std::vector<Part> parts;
        std::byte* buffer = nullptr;
        State state = State::kQueued;
        std::size_t next_part = 0;  ///< where the next piece to copy starts
        Bytes next_offset = 0;
        unsigned copying = 0;  ///< threads
    };

    void start_helpers(unsigned count);
    void stop_helpers();
    void advance();
    bool depends_on_earlier(std::size_t index) const;
    bool copy_a_piece(Lock& lock);
    void work_until(Lock& lock, const auto& is_done);
    void give_up_present();

    Bytes batch_size_;
    Bytes buffer_size_;
    Buffer memory_;
    std::vector<std::thread> helpers_;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Batch> batches_;  ///< until they are back; only the first kBuffers have a buffer
    std::size_t taken_ = 0;      ///< of those, by the caller
    std::size_t retired_ = 0;
    memplace_stage_counts counts_{};
    bool is_closing_ = false;
};

}  // namespace memplace::stage
