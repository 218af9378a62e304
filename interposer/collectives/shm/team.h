// One rank's view of the ranks that share memory with it, and the protocol by which they pass data.
//
// A collective is a sequence of steps, which all ranks begin and finish in the same order. In a step a rank may
// `claim` room in its own region, `fill` it and `post` it; others `await` that and read it until they `finish` the
// step. Room is claimed again only when all ranks have finished the step that last used it. So a post (release) orders
// the writes before the reads, and a finish (release) orders the reads before the next writes.
//
// One thread uses a team at a time, as MPI requires of a communicator. Only the constructor allocates.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "interposer/collectives/shm/copy.h"
#include "interposer/collectives/shm/cpu.h"
#include "interposer/collectives/shm/region.h"
#include "policy/collectives/tree.h"

namespace memplace::collectives {

// What a team needs from the world: ranks are processes under MPI, and threads in tests.
class Surroundings {
public:
    // Called over and over during a wait, with the number of calls before it in that wait.
    virtual void idle(unsigned turn) = 0;
    // Copy from and to an address of another rank. False if the kernel refuses.
    virtual bool read(int rank, const std::byte* theirs, std::byte* ours, std::size_t bytes) = 0;
    virtual bool write(int rank, std::byte* theirs, const std::byte* ours, std::size_t bytes) = 0;

protected:
    ~Surroundings() = default;
};

struct Step {
    std::uint64_t number;
    unsigned buffer;
    std::size_t bytes;  // the most that a rank posts
};

class Team {
public:
    struct Trees {
        Tree by_domain;
        Tree by_rank;  // the same wherever ranks run, for sums that must not change between runs
        Tree binomial;
        Tree tournament;
    };

    // `regions` and `locations` have an entry for each rank. For `may_stream`, see Filler.
    Team(int rank, Region* regions, std::span<const Location> locations, int degree, bool may_stream,
         Surroundings& surroundings);

    int rank() const { return rank_; }
    int size() const { return size_; }
    const Trees& trees() const { return trees_; }
    Region& region(int rank) const { return regions_[rank]; }
    Surroundings& surroundings() const { return surroundings_; }

    std::uint64_t begin_barrier() { return ++barriers_; }

    // Successive steps take turns among the first `buffers` buffers, a power of two.
    Step begin(std::size_t bytes, unsigned buffers = kBuffers) {
        ++steps_;
        return {steps_, static_cast<unsigned>(steps_) & (buffers - 1), bytes};
    }

    std::byte* claim(const Step& step) {
        reuse(post_used_[step.number % kPosts], step);
        if (step.bytes > Post::kInlineBytes) reuse(buffer_used_[step.buffer], step);
        return room(rank_, step);
    }

    void fill(std::byte* room, const std::byte* from, std::size_t bytes) { filler_.fill(room, from, bytes); }

    void post(const Step& step) {
        post_of(rank_, step).step.store(step.number, std::memory_order_release);
        // Readers may already be watching the next post, but not the one after it.
        own_line(&region(rank_).posts[(step.number + 2) % kPosts]);
    }

    const std::byte* await(int rank, const Step& step) const {
        wait_for(post_of(rank, step).step, step.number);
        return room(rank, step);
    }

    void finish(const Step& step) { region(rank_).finished.value.store(step.number, std::memory_order_release); }

    // For a rank that has awaited all the others: they finished the step before, so it need not ask them.
    void finish_exchange(const Step& step) {
        all_finished_ = step.number - 1;
        finish(step);
    }

    template <typename Condition>
    void wait_until(Condition holds) const {
        for (unsigned turn = 0; !holds(); ++turn) surroundings_.idle(turn);
    }

    void wait_for(const std::atomic<std::uint64_t>& flag, std::uint64_t value) const {
        wait_until([&] { return flag.load(std::memory_order_acquire) >= value; });
    }

private:
    Post& post_of(int rank, const Step& step) const { return region(rank).posts[step.number % kPosts]; }

    std::byte* room(int rank, const Step& step) const {
        return step.bytes <= Post::kInlineBytes ? post_of(rank, step).data.data()
                                                : region(rank).buffers[step.buffer].data();
    }

    void reuse(std::uint64_t& last_used, const Step& step) {
        if (last_used > all_finished_) wait_until_all_finish(last_used);
        last_used = step.number;
    }

    void wait_until_all_finish(std::uint64_t step);

    int rank_;
    int size_;
    Filler filler_;
    Region* regions_;
    Surroundings& surroundings_;
    std::uint64_t barriers_ = 0;
    std::uint64_t steps_ = 0;
    std::uint64_t all_finished_ = 0;  // a step that all other ranks are known to have finished
    std::array<std::uint64_t, kPosts> post_used_{};
    std::array<std::uint64_t, kBuffers> buffer_used_{};
    Trees trees_;
};

}  // namespace memplace::collectives
