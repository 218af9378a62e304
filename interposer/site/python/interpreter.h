// The CPython interpreter in this process: finds it, and knows when its frames may be read. Any thread may call it,
// with or without the GIL. Nothing here allocates or takes a lock of the interpreter's.
//
// We stand before the destructor of code objects, and that is all that we change in the interpreter. It serves twice:
// - An address may hold one function after another, so what is known of a code object holds only for its generation.
// - Finalisation frees what the frames of a daemon thread refer to, while that thread may be allocating without the
//   GIL. But it destroys code objects first, and there it waits for such a thread to finish reading.
#pragma once

#include <array>
#include <atomic>

#include "interposer/loader/objects.h"
#include "interposer/site/python/layout.h"
#include "policy/base/hash.h"

namespace memplace::site::python {

class Interpreter {
public:
    /// Whether the executable or library is the first to hold an interpreter, and of a build that we know. Call it
    /// before that can start, under the loader's lock. One process of a job `speaks` for all.
    bool adopt(const loader::LoadedObject& object, bool speaks);
    /// Call it after `adopt`. `epoch` is raised by `step` each time that the interpreter starts to run.
    void follow(std::atomic<std::uint64_t>& epoch, std::uint64_t step);
    void after_dlclose();
    void after_fork_in_child();

    /// From early in its initialisation until its finalisation. Never, if we do not know its version or build.
    bool is_running() const { return is_running_.load(); }
    /// Says once, if this code is an interpreter's, that we do not know its version or build.
    void note_call_from(Address code);

    /// Whether the code is that of the loop that runs Python functions.
    bool evaluates(Address code) const { return evaluation_.contains(code); }
    /// False for a program that has the interpreter linked in among code of its own.
    bool owns(Address code) const { return own_code_.contains(code); }

    const Layout& layout() const { return layout_; }
    Address code_type() const { return code_type_; }
    /// It changes when a code object at that address is destroyed.
    std::uint32_t generation_of(Address code) const {
        return generations_[slot_of(code, kGenerationBits)].load(std::memory_order_relaxed);
    }

    /// Keeps the calling thread's frames, and all that they refer to, for a scope.
    class Reading {
    public:
        explicit Reading(Interpreter& interpreter);
        Reading(const Reading&) = delete;
        ~Reading() { readers_.fetch_sub(1); }

        /// 0 if the thread runs no Python function.
        Address innermost_frame() const;

    private:
        const Interpreter& interpreter_;
        std::atomic<std::uint32_t>& readers_;
    };

private:
    static constexpr unsigned kGenerationBits = 12;
    static constexpr unsigned kReaderBits = 4;

    /// Threads spread over several of these, so that they seldom share a cache line.
    struct alignas(64) Readers {
        std::atomic<std::uint32_t> count{0};
    };

    static void destroy_code(void* code);
    void wait_for_readers() const;

    std::atomic<bool> is_running_{false};
    std::atomic<bool> owes_message_{false};
    std::atomic<bool> is_adopted_{false};
    std::string_view name_;
    Address bias_ = 0;
    Range extent_;
    Range own_code_;
    Range evaluation_;
    Layout layout_{.header = 0, .string = {.kind_bit = 0}, .line_format = {}};  ///< all zeroes, to take no file space
    Address code_type_ = 0;
    void* (*thread_state_)() = nullptr;
    int (*is_finalizing_)() = nullptr;
    void (*destroy_code_)(void*) = nullptr;
    std::atomic<std::uint64_t>* epoch_ = nullptr;
    std::uint64_t epoch_step_ = 0;
    std::array<Readers, 1U << kReaderBits> readers_{};
    std::array<std::atomic<std::uint32_t>, 1U << kGenerationBits> generations_{};
};

[[gnu::visibility("hidden")]] extern constinit Interpreter interpreter;

}  // namespace memplace::site::python
