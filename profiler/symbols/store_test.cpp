#include "profiler/symbols/store.h"

#include <gmock/gmock.h>

#include "policy/base/error.h"

namespace memplace::symbols {
namespace {

constexpr const char* kVersion1 = MEMPLACE_SOURCE_DIR "/profiler/symbols/stored/version-1";

TEST(Store, Version1StaysReadable) {
    Store store(kVersion1);
    const Call call = store.symbolize("/gone/app", 0xab, {0x1234}).at(0);
    EXPECT_EQ(std::tie(call.symbol, call.function_size), std::tuple("_ZN4mesh4growEv", 96));
    EXPECT_EQ(std::tie(call.location.function, call.location.file, call.location.line),
              std::tuple("mesh::grow", "/src/grö\xff.cpp", 42));
    EXPECT_EQ(call.inlined.at(0).function, "Array::resize");
    EXPECT_THAT(store.warnings(), testing::IsEmpty());
}

TEST(Store, NamesNeitherAnotherBuildNorOtherAddresses) {
    Store store(kVersion1);
    EXPECT_THROW(store.symbolize("/gone/app", 0xac, {0x1234}), InputError);
    EXPECT_EQ(store.symbolize("/gone/app", 0xab, {0x1234, 0x1235}).at(1).symbol, "");
    EXPECT_THAT(store.warnings(), testing::ElementsAre(testing::HasSubstr("none were stored")));
}

}  // namespace
}  // namespace memplace::symbols
