#include "interposer/features/replica/steer/prefetches.h"

#include <gtest/gtest.h>

#include <memory>

namespace memplace::steer {
namespace {

class PrefetchesTest : public testing::Test {
protected:
    using Target = Prefetches::Target;
    static constexpr Address kCode = 0x1040;

    void SetUp() override { prefetches_->add(kCode, 0x1000); }

    /// The program runs the prefetch all the time. Returns how often it has faulted.
    int run(Nanoseconds duration, Target target) {
        int probes = 0;
        for (const Nanoseconds end = now_ + duration; now_ < end; now_ += 20 * kMillisecond) {
            prefetches_->review(now_, [](Address function) { EXPECT_EQ(function, 0x1000U); });
            if (form() != Form::kProbed) continue;
            prefetches_->note_probe(kCode, target);
            prefetches_->review(now_, [](Address) {});
            ++probes;
        }
        return probes;
    }
    std::optional<Form> form() const { return prefetches_->form_of(kCode); }

private:
    std::unique_ptr<Prefetches> prefetches_ = std::make_unique<Prefetches>();
    Nanoseconds now_ = kSecond;
};

TEST_F(PrefetchesTest, OneOfCopiesIsSteeredAndThenSeldomProbed) {
    run(kSecond, Target::kCopied);
    EXPECT_EQ(form(), Form::kDirect);
    EXPECT_LE(run(20 * kSecond, Target::kCopied), 5);
}

TEST_F(PrefetchesTest, GoesBackToTheOriginalWhenTheCopiesHaveGone) {
    run(kSecond, Target::kCopied);
    run(5 * kSecond, Target::kOtherMemory);
    EXPECT_EQ(form(), Form::kPlain);
}

TEST_F(PrefetchesTest, OneOfStaticDataIsRebased) {
    EXPECT_EQ(run(10 * kSecond, Target::kCopiedStatic), 1);
    EXPECT_EQ(form(), Form::kRebased);
}

}  // namespace
}  // namespace memplace::steer
