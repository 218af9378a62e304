#include "profiler/symbols/store.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"
#include "profiler/format/profile_file.h"

namespace memplace::symbols {
namespace {

using Json = nlohmann::json;

constexpr const char* kFormat = "memplace symbols";
constexpr int kStoreVersion = 1;

// Names and paths are bytes, and need not be UTF-8 as JSON must be. So each byte is stored as the character of its
// number.
std::string widened(std::string_view bytes) {
    std::string text;
    for (const char letter : bytes) {
        const auto byte = static_cast<unsigned char>(letter);
        if (byte >= 0x80) text += static_cast<char>(0xc0 | byte >> 6);
        text += static_cast<char>(byte >= 0x80 ? byte & 0xbf : byte);
    }
    return text;
}

std::string narrowed(const Json& json) {
    const auto& text = json.get_ref<const std::string&>();
    std::string bytes;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const auto lead = static_cast<unsigned char>(text[i]);
        bytes += lead < 0x80 || i + 1 == text.size() ? text[i] : static_cast<char>(lead << 6 | (text[++i] & 0x3f));
    }
    return bytes;
}

Json stored(const Location& location) {
    return {{"function", widened(location.function)}, {"file", widened(location.file)}, {"line", location.line}};
}

Json stored(Address offset, const Call& call) {
    Json json = stored(call.location);
    json["offset"] = offset;
    json["symbol"] = widened(call.symbol);
    json["size"] = call.function_size;
    json["inlined"] = Json::array();
    for (const Location& location : call.inlined) json["inlined"].push_back(stored(location));
    return json;
}

Location location_in(const Json& json) {
    return {narrowed(json.at("function")), narrowed(json.at("file")), json.at("line").get<unsigned>()};
}

Call call_in(const Json& json) {
    Call call{narrowed(json.at("symbol")), json.at("size").get<std::uint64_t>(), location_in(json)};
    for (const Json& inlined : json.at("inlined")) call.inlined.push_back(location_in(inlined));
    return call;
}

/// One build says more where its symbols have not been stripped, or its debug file is installed.
auto detail(const Call& call) {
    return std::tuple(!call.symbol.empty(), !call.location.function.empty(), !call.location.file.empty());
}

}  // namespace

Store::Store(const std::string& directory) : directory_(directory), path_(directory + '/' + kFileName) {
    struct stat status{};
    if (lstat(path_.c_str(), &status) != 0) return;
    std::string cause;
    try {
        if (!S_ISREG(status.st_mode)) throw InputError(path_ + " is not a regular file");
        read();
        return;
    } catch (const InputError& error) {
        cause = error.what();
    } catch (const Json::exception&) {
        cause = path_ + " is damaged, or is not memplace's";
    }
    modules_.clear();
    foreign_ = true;
    warnings_.push_back("the stored names were not used: " + cause + "; remove it to have them stored anew");
}

void Store::read() {
    const Json json = Json::parse(read_file(path_, kGiB));
    if (json.at("format") != kFormat) throw InputError(path_ + " is not memplace's");
    if (json.at("version") != kStoreVersion) throw InputError(path_ + " is of a later release of memplace");
    for (const Json& module : json.at("modules")) {
        const auto identity = static_cast<std::uint64_t>(parse_site_id(module.at("identity").get<std::string>()));
        Calls& calls = modules_[{narrowed(module.at("path")), identity}];
        for (const Json& call : module.at("calls")) calls[call.at("offset").get<Address>()] = call_in(call);
    }
}

std::vector<Call> Store::symbolize(const std::string& module_path, std::uint64_t identity,
                                   const std::vector<Address>& return_addresses) {
    Calls& known = modules_[{module_path, identity}];
    try {
        const std::string copy = directory_ + '/' + std::to_string(identity) + std::string(format::kLibraryExtension);
        std::vector<Call> found =
            symbols::symbolize(access(copy.c_str(), F_OK) == 0 ? copy : module_path, identity, return_addresses);
        for (std::size_t i = 0; i < found.size(); ++i) {
            const auto [entry, added] = known.try_emplace(return_addresses[i]);
            if (!added && detail(found[i]) <= detail(entry->second)) continue;
            entry->second = std::move(found[i]);
            grown_ = true;
        }
    } catch (const InputError& error) {
        if (known.empty()) throw;
        if (!std::ranges::all_of(return_addresses, [&](Address address) { return known.contains(address); })) {
            warnings_.push_back("some frames have no names, since none were stored for them: " +
                                std::string(error.what()));
        }
    }
    std::vector<Call> calls;
    calls.reserve(return_addresses.size());
    for (const Address address : return_addresses) {
        const auto call = known.find(address);
        calls.push_back(call != known.end() ? call->second : Call{});
    }
    return calls;
}

void Store::save() const {
    if (!grown_ || foreign_) return;
    Json json{{"format", kFormat}, {"version", kStoreVersion}, {"modules", Json::array()}};
    for (const auto& [module, calls] : modules_) {
        if (calls.empty()) continue;
        Json entry{{"path", widened(module.first)}, {"identity", format_site_id(SiteId{module.second})}};
        for (const auto& [offset, call] : calls) entry["calls"].push_back(stored(offset, call));
        json["modules"].push_back(std::move(entry));
    }
    write_file(path_, json.dump() + '\n');
}

}  // namespace memplace::symbols
