#include "interposer/api/stage/pipeline.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <string>

#include "interposer/stream/copier.h"

namespace memplace::stage {

using stream::kLine;

namespace {

/// What one thread copies at a time.
constexpr Bytes kPiece = kMiB;

bool is_written(const memplace_stage_part& part) {
    return (part.access & MEMPLACE_STAGE_WRITE) != 0;
}

bool overlap(const memplace_stage_part& one, const memplace_stage_part& other) {
    return std::max(address_of(one.data), address_of(other.data)) <
           std::min(address_of(one.data) + one.bytes, address_of(other.data) + other.bytes);
}

void check_part(std::span<const memplace_stage_part> parts, std::size_t index) {
    const memplace_stage_part& part = parts[index];
    const auto refuse = [&](const std::string& cause) {
        throw Refusal(MEMPLACE_STAGE_BAD_ARGUMENT, "part " + std::to_string(index) + ' ' + cause);
    };
    if (part.access < MEMPLACE_STAGE_READ || part.access > MEMPLACE_STAGE_UPDATE)
        refuse("has the unknown access " + std::to_string(part.access));
    if (part.data == nullptr && part.bytes > 0) refuse("has no data");
    for (std::size_t other = 0; other < index; ++other) {
        if ((is_written(part) || is_written(parts[other])) && overlap(part, parts[other]))
            refuse("overlaps part " + std::to_string(other) + ", and one of them is written");
    }
}

}  // namespace

void Pipeline::Batch::enter(State next) {
    state = next;
    next_part = next_offset = 0;
    skip_idle_parts();
}

void Pipeline::Batch::skip_idle_parts() {
    const int copied = state == State::kComing  ? MEMPLACE_STAGE_READ
                       : state == State::kGoing ? MEMPLACE_STAGE_WRITE
                                                : 0;
    while (next_part < parts.size() &&
           ((parts[next_part].access & copied) == 0 || next_offset == parts[next_part].bytes)) {
        ++next_part;
        next_offset = 0;
    }
}

Pipeline::Pipeline(Bytes batch_size, unsigned helpers, std::optional<Node> node)
    : batch_size_(batch_size),
      buffer_size_(round_up(batch_size, kLine) + 2 * kLine * MEMPLACE_STAGE_MAX_PARTS),
      memory_(kBuffers * buffer_size_, node) {
    start_helpers(helpers);
}

Pipeline::~Pipeline() {
    finish();
    stop_helpers();
}

void Pipeline::start_helpers(unsigned count) {
    // The program's signals are for its own threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    try {
        while (helpers_.size() < count) {
            helpers_.emplace_back([this] {
                Lock lock(mutex_);
                while (!is_closing_) {
                    if (!copy_a_piece(lock)) changed_.wait(lock);
                }
            });
        }
    } catch (const std::exception& error) {
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
        stop_helpers();
        throw Refusal(MEMPLACE_STAGE_NO_RESOURCES, std::string("cannot start a helper: ") + error.what());
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Pipeline::stop_helpers() {
    {
        const Lock lock(mutex_);
        is_closing_ = true;
    }
    changed_.notify_all();
    for (std::thread& helper : helpers_) helper.join();
}

void Pipeline::add(std::span<const memplace_stage_part> parts) {
    Batch batch;
    Bytes total = 0;
    Bytes end = 0;
    for (std::size_t index = 0; index < parts.size(); ++index) {
        const memplace_stage_part& part = parts[index];
        check_part(parts, index);
        if (part.bytes > batch_size_ - total) {
            throw Refusal(MEMPLACE_STAGE_TOO_LARGE, "with part " + std::to_string(index) +
                                                        " the batch has more than the " + std::to_string(batch_size_) +
                                                        " bytes that the stage was made for");
        }
        total += part.bytes;
        batch.parts.push_back({part, round_up(end, kLine) + address_of(part.data) % kLine});
        end = batch.parts.back().offset + part.bytes;
    }
    const Lock lock(mutex_);
    batch.buffer = memory_.data() + (retired_ + batches_.size()) % kBuffers * buffer_size_;
    batches_.push_back(std::move(batch));
    advance();
}

bool Pipeline::depends_on_earlier(std::size_t index) const {
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
        for (const Part& written : batches_[earlier].parts) {
            const auto needs_it = [&](const Part& part) { return overlap(part, written); };
            if (is_written(written) && std::ranges::any_of(batches_[index].parts, needs_it)) return true;
        }
    }
    return false;
}

/// Retires the batches that are back, and starts those that then have a buffer and nothing to wait for.
void Pipeline::advance() {
    while (!batches_.empty() && batches_.front().state == Batch::State::kGoing && batches_.front().is_settled()) {
        batches_.pop_front();
        --taken_;
        ++retired_;
    }
    for (std::size_t index = taken_; index < std::min(batches_.size(), kBuffers); ++index) {
        Batch& batch = batches_[index];
        if (batch.state == Batch::State::kQueued && !depends_on_earlier(index)) batch.enter(Batch::State::kComing);
    }
    changed_.notify_all();
}

bool Pipeline::copy_a_piece(Lock& lock) {
    const auto has_work = [](const Batch& batch) {
        return batch.state != Batch::State::kQueued && batch.next_part < batch.parts.size();
    };
    // The batch that the caller takes next is the most urgent, and then those that free a buffer.
    const auto end = batches_.begin() + static_cast<std::ptrdiff_t>(std::min(batches_.size(), kBuffers));
    auto found = batches_.begin() + static_cast<std::ptrdiff_t>(taken_);
    if (found == end || !has_work(*found)) found = std::find_if(batches_.begin(), end, has_work);
    if (found == end) return false;

    Batch& batch = *found;
    const Part part = batch.parts[batch.next_part];
    std::byte* home = static_cast<std::byte*>(part.data) + batch.next_offset;
    std::byte* copy = batch.buffer + part.offset + batch.next_offset;
    Bytes size = std::min(kPiece - address_of(home) % kLine, part.bytes - batch.next_offset);
    const bool inward = batch.state == Batch::State::kComing;
    batch.next_offset += size;
    batch.skip_idle_parts();
    ++batch.copying;

    lock.unlock();
    if (!inward && part.access == MEMPLACE_STAGE_UPDATE) {
        size = stream::best_copier().write_back(home, copy, size);
    } else {
        stream::best_copier().copy(inward ? copy : home, inward ? home : copy, size);
    }
    lock.lock();

    (inward ? counts_.bytes_in : counts_.bytes_out) += size;
    --batch.copying;
    if (batch.is_settled()) advance();
    return true;
}

void Pipeline::work_until(Lock& lock, const auto& is_done) {
    const auto began = std::chrono::steady_clock::now();
    while (!is_done()) {
        if (!copy_a_piece(lock)) changed_.wait(lock);
    }
    counts_.seconds_waited += std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

void Pipeline::give_up_present() {
    if (taken_ > 0 && batches_[taken_ - 1].state == Batch::State::kInUse)
        batches_[taken_ - 1].enter(Batch::State::kGoing);
}

void Pipeline::next(void** copies) {
    Lock lock(mutex_);
    if (taken_ == batches_.size()) throw Refusal(MEMPLACE_STAGE_OUT_OF_ORDER, "no batch is queued");
    give_up_present();
    advance();
    Batch& batch = batches_[taken_];
    work_until(lock, [&] { return batch.state == Batch::State::kComing && batch.is_settled(); });
    batch.enter(Batch::State::kInUse);
    ++taken_;
    for (const Part& part : batch.parts) *copies++ = batch.buffer + part.offset;
}

void Pipeline::finish() {
    Lock lock(mutex_);
    give_up_present();
    // A batch that is dropped leaves as one with nothing to write, once the threads that copy it in have stopped.
    while (batches_.size() > std::max(taken_, kBuffers)) batches_.pop_back();
    for (; taken_ < batches_.size(); ++taken_) {
        batches_[taken_].parts.clear();
        batches_[taken_].enter(Batch::State::kGoing);
    }
    advance();
    work_until(lock, [&] { return batches_.empty(); });
}

memplace_stage_counts Pipeline::counts() {
    const Lock lock(mutex_);
    return counts_;
}

}  // namespace memplace::stage
