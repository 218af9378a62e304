#include "profiler/symbols/source_ranges.h"

#include <dwarf.h>

#include <algorithm>
#include <map>
#include <string_view>

#include "policy/match/glob.h"
#include "profiler/symbols/debug_info.h"

namespace memplace::symbols {
namespace {

std::vector<Range> merged(std::vector<Range> ranges) {
    std::ranges::sort(ranges, {}, &Range::begin);
    std::vector<Range> result;
    for (const Range& range : ranges) {
        if (result.empty() || result.back().end < range.begin) result.push_back(range);
        result.back().end = std::max(result.back().end, range.end);
    }
    return result;
}

class RangeFinder {
public:
    RangeFinder(const ElfFile& module, const std::vector<SourceSelector>& selectors)
        : module_(module), selectors_(selectors), ranges_(selectors.size()) {}

    void search(Unit& unit) {
        select_files(unit);
        if (selectors_by_file_.empty()) return;
        search_lines(unit);
        unit.walk([this](Dwarf_Die& entry) {
            if (dwarf_tag(&entry) == DW_TAG_inlined_subroutine) {
                const CallPlace place = call_place(entry);
                for (const Range& range : code_of(entry)) add(place.file, place.line, range);
            }
            return true;
        });
    }

    std::vector<std::vector<Range>> finish() && {
        for (std::vector<Range>& ranges : ranges_) ranges = merged(std::move(ranges));
        return std::move(ranges_);
    }

private:
    void select_files(Unit& unit) {
        selectors_by_file_.clear();
        Dwarf_Files* files = nullptr;
        std::size_t count = 0;
        if (dwarf_getsrcfiles(&unit.lines, &files, &count) != 0) return;
        for (std::size_t file = 0; file < count; ++file) {
            const char* name = dwarf_filesrc(files, file, nullptr, nullptr);
            if (name == nullptr) continue;
            const std::string path = unit.source_path(name);
            for (std::size_t i = 0; i < selectors_.size(); ++i) {
                const std::string& pattern = selectors_[i].pattern;
                if (match::names_source(pattern, path) || match::names_source(pattern, name)) {
                    selectors_by_file_[name].push_back(i);
                }
            }
        }
    }

    void search_lines(Unit& unit) {
        Dwarf_Lines* lines = nullptr;
        std::size_t count = 0;
        if (dwarf_getsrclines(&unit.lines, &lines, &count) != 0) return;
        const std::vector<Range> own_code = merged(code_of(unit.lines));
        for (std::size_t i = 0; i + 1 < count; ++i) {
            Dwarf_Line* row = dwarf_onesrcline(lines, i);
            bool ends_sequence = false;
            int line = 0;
            Range range;
            dwarf_lineendsequence(row, &ends_sequence);
            dwarf_lineno(row, &line);
            dwarf_lineaddr(row, &range.begin);
            dwarf_lineaddr(dwarf_onesrcline(lines, i + 1), &range.end);
            // libdw sorts a row that has no code after the end of its sequence, where it would seem to cover the gap.
            const auto code = std::ranges::upper_bound(own_code, range.begin, {}, &Range::end);
            if (ends_sequence || code == own_code.end() || !code->contains(range.begin)) continue;
            add(dwarf_linesrc(row, nullptr, nullptr), static_cast<unsigned>(line), range);
        }
    }

    void add(const char* file, unsigned line, Range range) {
        const auto found = selectors_by_file_.find(file != nullptr ? file : "");
        // What the linker discarded keeps its DWARF, at addresses from 0.
        if (found == selectors_by_file_.end() || range.empty() || !module_.is_code(range.begin)) return;
        for (const std::size_t i : found->second) {
            if (selectors_[i].line == 0 || selectors_[i].line == line) ranges_[i].push_back(range);
        }
    }

    const ElfFile& module_;
    const std::vector<SourceSelector>& selectors_;
    std::map<std::string_view, std::vector<std::size_t>> selectors_by_file_;  ///< of the unit being searched
    std::vector<std::vector<Range>> ranges_;
};

}  // namespace

std::vector<std::vector<Range>> source_ranges(const std::string& module_path,
                                              const std::vector<SourceSelector>& selectors) {
    const ElfFile module(module_path);
    const DebugInfo debug_info(module);
    RangeFinder finder(module, selectors);
    for (Unit& unit : debug_info.units()) finder.search(unit);
    return std::move(finder).finish();
}

bool has_line_tables(const std::string& module_path) {
    const ElfFile module(module_path);
    return !DebugInfo(module).units().empty();
}

}  // namespace memplace::symbols
