// Profiling as two features: recording blocks, which also serves rules that learn lifetimes, and sampling accesses.
#pragma once

#include "interposer/features/feature.h"
#include "interposer/features/profile/access_recorder.h"
#include "interposer/features/profile/watcher.h"

namespace memplace::features {

class Profiling final : public Feature {
public:
    using Feature::Feature;

    bool is_wanted() const;
    /// Null unless blocks are watched.
    record::Watcher* watcher() const { return watcher_; }
    /// Null unless this process is profiled.
    record::Profile* profile() const { return watcher_ == nullptr ? nullptr : watcher_->profile(); }
    /// For a launcher. An empty profile shows that the shell that became the launcher was not killed.
    void leave_empty_profile() const;

    void start() override;
    void before_new_thread() override;
    void after_fork_in_child(bool has_new_ledger) override;
    bool needs_tending() const override { return profile() != nullptr && profile()->needs_flushing(); }
    void tend(unsigned round) override;
    void save_progress() override { profile()->flush(); }
    void finish() override;

private:
    /// Not yet open. Null if this process is not profiled.
    record::Profile* new_profile(Bytes inherited = 0) const;

    record::Watcher* watcher_ = nullptr;
};

/// If accesses cannot be sampled it says so, and the rest goes on.
class AccessSampling final : public Feature {
public:
    AccessSampling(const Context& context, const Profiling& profiling) : Feature(context), profiling_(profiling) {}

    /// Call it when a block has been recorded, with no lock held.
    void after_record() const {
        if (recorder_ != nullptr) recorder_->tend();
    }

    void start() override;
    void after_fork_in_child(bool /*has_new_ledger*/) override { recorder_ = nullptr; }

private:
    const Profiling& profiling_;
    sample::AccessRecorder* recorder_ = nullptr;
};

}  // namespace memplace::features
