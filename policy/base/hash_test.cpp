#include "policy/base/hash.h"

#include <gtest/gtest.h>

namespace memplace {
namespace {

// Site ids in users' policies and profiles depend on this value.
TEST(Hash, NeverChanges) {
    EXPECT_EQ(Hash().add("a stored site").add(0x1234).value(), 0x366bbafb5c0e57dcU);
}

}  // namespace
}  // namespace memplace
