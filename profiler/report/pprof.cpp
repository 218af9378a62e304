// The field numbers are those of profile.proto, in pprof's sources.
#include <zlib.h>

#include <limits>
#include <map>
#include <stdexcept>

#include "policy/base/text.h"
#include "profiler/analysis/wording.h"
#include "profiler/report/protobuf.h"
#include "profiler/report/report.h"

namespace memplace::report {
namespace {

using analysis::Model;

namespace field {
enum Profile : unsigned {
    kSampleType = 1,
    kSample = 2,
    kMapping = 3,
    kLocation = 4,
    kFunction = 5,
    kString = 6,
    kTime = 9,
    kDuration = 10,
    kComment = 13,
    kDefaultType = 14,
};
enum Pair : unsigned { kFirst = 1, kSecond = 2 };  // ValueType, Label and Line
enum Sample : unsigned { kLocationId = 1, kValue = 2, kLabel = 3 };
enum Mapping : unsigned { kId = 1, kLimit = 3, kPath = 5, kHasFunctions = 7, kHasFiles, kHasLines, kHasInlined };
enum Location : unsigned { kMappingId = 2, kAddress = 3, kLine = 4 };
enum Function : unsigned { kName = 2, kSystemName = 3, kFile = 4 };
}  // namespace field

Message pair_of(std::uint64_t first, std::uint64_t second) {
    return Message().number(field::kFirst, first).number(field::kSecond, second);
}

/// Repeated fields may come in any order, so each string, mapping and function is written when it is first needed.
class ProfileWriter {
public:
    ProfileWriter(const Model& model, const Measure& shown) {
        string("");
        for (const Measure& measure : measures()) {
            const std::uint64_t name = string(measure.pprof_name);
            profile_.message(field::kSampleType, pair_of(name, string(measure.unit)));
        }
        profile_.number(field::kDefaultType, string(shown.pprof_name));
        profile_.number(field::kDuration, model.duration).number(field::kComment, string(model.command));
        for (const std::string& warning : model.warnings) profile_.number(field::kComment, string(warning));
        if (model.processes.empty()) return;
        profile_.number(field::kTime, model.processes.front().started);
        for (const analysis::Frame& frame : model.frames) {  // the first mapping is taken for the program
            if (frame.module.ends_with('/' + model.processes.front().program)) mapping(frame.module);
        }
    }

    void add(const Model& model, bool as_baseline) {
        const std::uint64_t first_location = locations_ + 1;
        for (const analysis::Frame& frame : model.frames) add_location(frame);
        for (const analysis::Site& site : model.sites) {
            Message sample;
            for (const std::size_t frame : site.stack()) sample.number(field::kLocationId, first_location + frame);
            for (const Measure& measure : measures()) {
                const std::uint64_t value = analysis::whole(measure.of(site));
                sample.number(field::kValue, as_baseline ? -value : value);
            }
            sample.message(field::kLabel, label("site", format_site_id(site.id)));
            sample.message(field::kLabel, label("function", model.label(site)));
            sample.message(field::kLabel, label("lifetime", site.mortality.is_short() ? "short" : "long"));
            if (as_baseline) sample.message(field::kLabel, label("pprof::base", "true"));
            profile_.message(field::kSample, sample);
        }
    }

    const std::string& bytes() const { return profile_.bytes(); }

private:
    std::uint64_t string(std::string_view text) {
        const auto [entry, added] = strings_.try_emplace(analysis::printable(text), strings_.size());
        if (added) profile_.text(field::kString, entry->first);
        return entry->second;
    }

    Message label(std::string_view key, std::string_view value) {
        const std::uint64_t name = string(key);
        return pair_of(name, string(value));
    }

    /// It claims to be symbolised, so that pprof looks for no binary.
    std::uint64_t mapping(const std::string& module) {
        const auto [entry, added] = mappings_.try_emplace(module, mappings_.size() + 1);
        if (!added) return entry->second;
        Message message;
        message.number(field::kId, entry->second).number(field::kPath, string(module));
        message.number(field::kLimit, std::numeric_limits<std::uint32_t>::max());
        for (const unsigned has : {field::kHasFunctions, field::kHasFiles, field::kHasLines, field::kHasInlined}) {
            message.number(has, 1);
        }
        profile_.message(field::kMapping, message);
        return entry->second;
    }

    /// pprof shortens a name that equals its system name, so such a one is left out.
    Message line(const std::string& name, const std::string& symbol, const symbols::Location& location) {
        const auto [entry, added] = functions_.try_emplace({name, location.file}, functions_.size() + 1);
        if (added) {
            Message message;
            message.number(field::kId, entry->second).number(field::kName, string(name));
            message.number(field::kSystemName, string(symbol == name ? "" : symbol));
            profile_.message(field::kFunction, message.number(field::kFile, string(location.file)));
        }
        return pair_of(entry->second, location.line);
    }

    void add_location(const analysis::Frame& frame) {
        Message message;
        message.number(field::kId, ++locations_).number(field::kAddress, frame.offset);
        if (!frame.module.empty()) message.number(field::kMappingId, mapping(frame.module));
        for (const symbols::Location& inlined : frame.call.inlined) {
            if (!inlined.function.empty()) message.message(field::kLine, line(inlined.function, "", inlined));
        }
        message.message(field::kLine, line(frame.name(), frame.call.symbol, frame.call.location));
        profile_.message(field::kLocation, message);
    }

    Message profile_;
    std::map<std::string, std::uint64_t> strings_;
    std::map<std::string, std::uint64_t> mappings_;
    std::map<std::pair<std::string, std::string>, std::uint64_t> functions_;
    std::uint64_t locations_ = 0;
};

std::string gzipped(const std::string& bytes) {
    constexpr int kWithGzipHeader = 16;
    constexpr int kMemoryLevel = 8;
    z_stream stream{};
    int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + kWithGzipHeader, kMemoryLevel,
                              Z_DEFAULT_STRATEGY);
    std::string packed(deflateBound(&stream, bytes.size()), '\0');
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    stream.avail_in = static_cast<uInt>(bytes.size());
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = static_cast<uInt>(packed.size());
    if (status == Z_OK) status = deflate(&stream, Z_FINISH);
    const bool whole = status == Z_STREAM_END && stream.total_in == bytes.size();
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    if (!whole) throw std::runtime_error("cannot compress the report");
    return packed;
}

}  // namespace

std::string pprof_report(const Model& model, const Options& options) {
    ProfileWriter writer(model, options.measure != nullptr ? *options.measure : measures().front());
    writer.add(model, false);
    if (options.baseline != nullptr) writer.add(*options.baseline, true);
    return gzipped(writer.bytes());
}

}  // namespace memplace::report
