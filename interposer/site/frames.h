// All that is known about each return address that a stack walk has met. Any thread may call it; looking up a known
// address takes no lock, and nothing waits for the loader while it holds one.
#pragma once

#include <atomic>
#include <span>

#include "interposer/base/chain.h"
#include "interposer/os/aside.h"
#include "interposer/site/frame_rule.h"
#include "interposer/site/image.h"
#include "interposer/support/lock.h"
#include "policy/base/hash.h"

namespace memplace::site {

/// An image at one address. If the same image is loaded there again, this record and its frames serve again.
struct Module {
    const Image& image;
    Address bias;
    Range extent;
    std::atomic<bool> loaded{true};
    Module* next = nullptr;
};

struct Frame {
    Address offset() const { return code - module.bias; }

    Address code;
    const Module& module;
    FrameRule rule;
    const KeyWord* keys;  ///< by rule; null if it satisfies none
    Frame* next = nullptr;
};

/// From now on a return address in a copy of a function counts as the one that `original_of` gives for it. Only at our
/// start.
void see_through_copies(Address (*original_of)(Address));

class Frames {
public:
    explicit Frames(const plan::Plan& plan) : plan_(plan) {}

    /// Null for generated code, and for a word that is no return address.
    const Frame* at(Address code) {
        const Frame* frame = known(code);
        return frame != nullptr ? frame : describe(code);
    }

    /// Call it after dlclose. Returns whether any module has gone.
    bool forget_unloaded();

private:
    static constexpr unsigned kBucketBits = 14;

    Chain<Frame>& bucket_of(Address code) { return buckets_[slot_of(code, kBucketBits)]; }
    const Frame* known(Address code) {
        for (const Frame& frame : bucket_of(code)) {
            if (frame.code == code && frame.module.loaded.load(std::memory_order_relaxed)) return &frame;
        }
        return nullptr;
    }
    const Frame* describe(Address code);
    const Module* module_of(const loader::LoadedObject& object);

    const plan::Plan& plan_;
    Mutex describing_;
    os::SpareStack stack_;
    Chain<Module> modules_;
    std::array<Chain<Frame>, 1U << kBucketBits> buckets_;
};

}  // namespace memplace::site
