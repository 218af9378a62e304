#include <dlfcn.h>
#include <gmock/gmock.h>

#include "policy/base/error.h"
#include "profiler/symbols/binary.h"
#include "profiler/symbols/elf_file.h"
#include "profiler/symbols/source_ranges.h"
#include "profiler/symbols/specimen.h"
#include "profiler/symbols/symbolizer.h"

namespace memplace::symbols {
namespace {

using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

// One build in three forms: as linked, stripped, and stripped with a link to a debug file.
const std::string kWhole = MEMPLACE_SPECIMEN;
const std::string kStripped = kWhole + ".stripped";
const std::string kLinked = kWhole + ".linked";

Address offset_of(specimen::Place place) {
    Dl_info module;
    dladdr(place.return_address, &module);
    return address_of(place.return_address) - address_of(module.dli_fbase);
}

Call call_at(const std::string& path, specimen::Place place) {
    return symbolize(path, ElfFile(kWhole).identity(), {offset_of(place)}).at(0);
}

bool selects(const std::string& path, const SourceSelector& selector, specimen::Place place) {
    return std::ranges::any_of(source_ranges(path, {selector}).at(0),
                               [&](const Range& range) { return range.contains(offset_of(place) - 1); });
}

TEST(Symbolize, GivesFunctionFileAndLine) {
    for (const std::string& path : {kWhole, kLinked}) {
        const Call call = call_at(path, specimen::exported());
        EXPECT_EQ(call.symbol, "_ZN8specimen8exportedEv");
        EXPECT_EQ(call.location.function, "specimen::exported");
        EXPECT_THAT(call.location.file, EndsWith("/symbols/specimen.cpp"));
        EXPECT_EQ(call.location.line, specimen::exported().line);
        EXPECT_THAT(call.inlined, IsEmpty());
    }
}

TEST(Symbolize, KeepsInlinedFunctionsApartFromTheSymbol) {
    const Call call = call_at(kWhole, specimen::through_inline());
    EXPECT_EQ(call.location.function, "specimen::through_inline");
    EXPECT_EQ(call.location.line, specimen::through_inline().line);
    ASSERT_EQ(call.inlined.size(), 1);
    EXPECT_EQ(call.inlined[0].function, "specimen::inlined");
    EXPECT_THAT(call.inlined[0].file, EndsWith("/specimen.h"));
    EXPECT_EQ(call.inlined[0].line, specimen::inlined().line);
}

TEST(Symbolize, DoesNotNameAStrippedFunctionAfterItsNeighbour) {
    EXPECT_THAT(call_at(kWhole, specimen::through_local()).symbol, HasSubstr("5local"));
    EXPECT_EQ(call_at(kStripped, specimen::through_local()).location.function, "");
    EXPECT_EQ(call_at(kStripped, specimen::exported()).location.function, "specimen::exported");
}

TEST(Symbolize, ADebugFileHasSymbolsToo) {
    const Call call = call_at(kLinked, specimen::through_local());
    EXPECT_EQ(call.location.function, "specimen::local");
    EXPECT_THAT(call.symbol, HasSubstr("5local"));
}

TEST(Symbolize, KeepsOnlyTemplateArgumentsThatTellWhoseCodeItIs) {
    EXPECT_EQ(short_name("_Z4eachIdEvT_"), "each");
    EXPECT_EQ(short_name("_Z4eachIZ6filtervEUliE_EvT_._omp_fn.0"), "each<filter::{lambda#1}>");
}

TEST(Symbolize, RefusesAnotherBuild) {
    EXPECT_THAT([] { call_at("/proc/self/exe", specimen::exported()); },
                ThrowsMessage<InputError>(HasSubstr("has changed")));
}

TEST(SourceRanges, SelectByFileAndLine) {
    const specimen::Place place = specimen::exported();
    for (const std::string& path : {kWhole, kLinked}) {
        EXPECT_TRUE(selects(path, {"specimen.cpp"}, place));
        EXPECT_TRUE(selects(path, {"symbols/spec*.cpp", place.line}, place));
        EXPECT_FALSE(selects(path, {"specimen.cpp", place.line + 1}, place));
        EXPECT_FALSE(selects(path, {"specimen.cpp", place.line}, specimen::through_local()));
        EXPECT_FALSE(selects(path, {"men.cpp"}, place));
    }
}

TEST(SourceRanges, CoverWhatWasInlinedThere) {
    const specimen::Place place = specimen::through_inline();
    EXPECT_TRUE(selects(kWhole, {"specimen.cpp", place.line}, place));
    EXPECT_TRUE(selects(kWhole, {"specimen.h", specimen::inlined().line}, place));
    EXPECT_FALSE(selects(kWhole, {"specimen.h"}, specimen::exported()));
}

TEST(SourceRanges, AreSortedAndApart) {
    const std::vector<Range> ranges = source_ranges("/proc/self/exe", {{"stl_vector.h"}}).at(0);
    ASSERT_GT(ranges.size(), 1);
    for (std::size_t i = 1; i < ranges.size(); ++i) EXPECT_LT(ranges[i - 1].end, ranges[i].begin);
}

TEST(SourceRanges, NeedLineTables) {
    EXPECT_TRUE(has_line_tables(kWhole));
    EXPECT_TRUE(has_line_tables(kLinked));
    EXPECT_FALSE(has_line_tables(kStripped));
    EXPECT_THAT(source_ranges(kStripped, {{"*"}}).at(0), IsEmpty());
}

TEST(Binary, ListsTheFunctionsThatARuleSees) {
    EXPECT_THAT(function_symbols(kWhole), Contains(HasSubstr("5local")));
    EXPECT_THAT(function_symbols(kLinked), Contains(HasSubstr("5local")));
    EXPECT_THAT(function_symbols(kStripped), Not(Contains(HasSubstr("5local"))));
    EXPECT_THAT(function_symbols(kStripped), Contains("_ZN8specimen8exportedEv"));
}

TEST(Binary, FindsLibrariesByRunPathAndTransitively) {
    const std::vector<std::string> libraries = needed_libraries("/proc/self/exe");
    EXPECT_THAT(libraries, Contains(kWhole));
    EXPECT_THAT(libraries, Contains(HasSubstr("/liblzma.so")));  // which only libdw needs
    EXPECT_THAT(libraries, Not(Contains(HasSubstr("vdso"))));
    EXPECT_THAT(needed_libraries(ElfFile("/proc/self/exe").interpreter()), IsEmpty());
}

TEST(Binary, RefusesWhatIsNoElfFile) {
    for (const char* path : {MEMPLACE_SOURCE_DIR "/CMakeLists.txt", MEMPLACE_SOURCE_DIR, "/dev/null"}) {
        EXPECT_THAT([&] { function_symbols(path); }, ThrowsMessage<InputError>(HasSubstr("not a 64-bit ELF")));
    }
    EXPECT_THAT([] { needed_libraries("/no/such"); }, ThrowsMessage<InputError>(HasSubstr("cannot read /no/such")));
}

}  // namespace
}  // namespace memplace::symbols
