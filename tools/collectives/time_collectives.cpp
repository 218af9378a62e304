// An MPI program that times each collective as the program's own calls reach it, and as the MPI library alone runs it.
// The two take turns in short batches, so that both meet the same machine.
//
//   time-collectives [--max-bytes N] [--batches N] [--fixed-root] [--rewrite] [--in-place] [--strided N]
//                    [COLLECTIVE...]
//
// A line of output is: collective, ranks per host, bytes per rank, and ns per call for the library and the program.
#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/text.h"

namespace {

constexpr std::array<std::string_view, 5> kNames = {"barrier", "broadcast", "reduce", "allreduce", "allgather"};
constexpr double kBatchSeconds = 5e-4;

struct Options {
    std::size_t max_bytes = 16 << 20;
    int batches = 21;
    bool fixed_root = false;  // otherwise it moves on with each call, so no rank can run ahead
    bool rewrite = false;     // write the data anew before each call, which counts in both times
    bool in_place = false;    // for allreduce and allgather
    int run = 0;              // for broadcast and allgather: leave a gap after every so many doubles
    std::vector<std::string_view> collectives;
};

struct Functions {
    decltype(&MPI_Barrier) barrier = MPI_Barrier;
    decltype(&MPI_Bcast) broadcast = MPI_Bcast;
    decltype(&MPI_Reduce) reduce = MPI_Reduce;
    decltype(&MPI_Allreduce) allreduce = MPI_Allreduce;
    decltype(&MPI_Allgather) allgather = MPI_Allgather;
};

// Past any preload.
Functions library_functions() {
    Dl_info info{};
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Comm_rank"), &info);
    void* const library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    const auto find = [library]<typename Function>(Function*& function, const char* name) {
        function = reinterpret_cast<Function*>(dlsym(library, name));
    };
    Functions functions;
    find(functions.barrier, "PMPI_Barrier");
    find(functions.broadcast, "PMPI_Bcast");
    find(functions.reduce, "PMPI_Reduce");
    find(functions.allreduce, "PMPI_Allreduce");
    find(functions.allgather, "PMPI_Allgather");
    return functions;
}

// `doubles` doubles as MPI is told of them: plainly, or as one vector whose gaps are as long as its runs.
class Message {
public:
    Message(int doubles, int run) : count_(doubles), span_(static_cast<std::size_t>(doubles)) {
        if (run == 0 || doubles <= run) return;
        MPI_Type_vector(doubles / run, run, 2 * run, MPI_DOUBLE, &type_);
        MPI_Type_commit(&type_);
        count_ = 1;
        span_ *= 2;
    }
    Message(const Message&) = delete;
    Message& operator=(const Message&) = delete;
    ~Message() {
        if (type_ != MPI_DOUBLE) MPI_Type_free(&type_);
    }

    int count() const { return count_; }
    MPI_Datatype type() const { return type_; }
    std::size_t span() const { return span_; }  // in doubles, with the gaps

private:
    int count_;
    MPI_Datatype type_ = MPI_DOUBLE;
    std::size_t span_;
};

class Timer {
public:
    explicit Timer(const Options& options) : options_(options) {
        MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
        MPI_Comm host = MPI_COMM_NULL;
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
        MPI_Comm_size(host, &ranks_on_host_);
        MPI_Comm_free(&host);
        library_.allreduce(MPI_IN_PLACE, &ranks_on_host_, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }

    void report(std::size_t collective, std::size_t bytes) {
        const bool reduces = kNames[collective].ends_with("reduce");
        const Message message(static_cast<int>(bytes / sizeof(double)), reduces ? 0 : options_.run);
        const std::size_t count = message.span();
        send_.assign(count, 1);
        receive_.assign(kNames[collective] == "allgather" ? count * static_cast<std::size_t>(ranks_) : count, 0);

        // Enough calls to fault in all of every root's shared memory.
        batch(program_, collective, message, bytes <= 65536 ? 16 * ranks_ : ranks_);
        batch(library_, collective, message, ranks_);
        const double guess = batch(library_, collective, message, ranks_);
        const int calls = ranks_ * std::clamp(static_cast<int>(kBatchSeconds / guess / ranks_), 1, 1000);

        struct Pair {
            double library, program;
        };
        std::vector<Pair> pairs(static_cast<std::size_t>(options_.batches));
        bool library_first = true;
        for (Pair& pair : pairs) {
            if (library_first) pair.library = batch(library_, collective, message, calls);
            pair.program = batch(program_, collective, message, calls);
            if (!library_first) pair.library = batch(library_, collective, message, calls);
            library_first = !library_first;
        }
        std::ranges::sort(pairs, {}, [](const Pair& pair) { return pair.library / pair.program; });
        const Pair& median = pairs[pairs.size() / 2];
        if (rank_ != 0) return;
        std::printf("%s %d %zu %.1f %.1f\n", std::string(kNames[collective]).c_str(), ranks_on_host_, bytes,
                    median.library * 1e9, median.program * 1e9);
    }

private:
    // Seconds per call, on the slowest rank.
    double batch(const Functions& mpi, std::size_t collective, const Message& message, int calls) {
        library_.barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        for (int number = 0; number < calls; ++number) {
            const int root = options_.fixed_root ? 0 : number % ranks_;
            if (options_.rewrite && (kNames[collective] != "broadcast" || root == rank_)) {
                std::ranges::fill(send_, number);
            }
            call(mpi, collective, message, root);
        }
        double seconds = (MPI_Wtime() - start) / calls;
        library_.allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        return seconds;
    }

    int call(const Functions& mpi, std::size_t collective, const Message& message, int root) {
        const int count = message.count();
        MPI_Datatype type = message.type();
        const void* const send = options_.in_place ? MPI_IN_PLACE : send_.data();
        switch (collective) {
            case 0:
                return mpi.barrier(MPI_COMM_WORLD);
            case 1:
                return mpi.broadcast(send_.data(), count, type, root, MPI_COMM_WORLD);
            case 2:
                return mpi.reduce(send_.data(), receive_.data(), count, type, MPI_SUM, root, MPI_COMM_WORLD);
            case 3:
                return mpi.allreduce(send, receive_.data(), count, type, MPI_SUM, MPI_COMM_WORLD);
            default:
                return mpi.allgather(send, count, type, receive_.data(), count, type, MPI_COMM_WORLD);
        }
    }

    const Options& options_;
    const Functions library_ = library_functions();
    const Functions program_;
    int rank_ = 0;
    int ranks_ = 0;
    int ranks_on_host_ = 0;
    std::vector<double> send_;
    std::vector<double> receive_;
};

template <typename Number>
Number parse_count(std::string_view flag, const char* text) {
    Number count = 0;
    if (memplace::parse_whole(text, count) && count > 0) return count;
    std::fprintf(stderr, "time-collectives: %s needs a positive whole number, not \"%s\"\n", std::string(flag).c_str(),
                 text);
    std::exit(2);
}

Options parse_options(int argc, char** argv) {
    Options options;
    for (int next = 1; next < argc; ++next) {
        const std::string_view word = argv[next];
        if (word == "--max-bytes" && next + 1 < argc) {
            options.max_bytes = parse_count<std::size_t>(word, argv[++next]);
        } else if (word == "--batches" && next + 1 < argc) {
            options.batches = parse_count<int>(word, argv[++next]);
        } else if (word == "--strided" && next + 1 < argc) {
            options.run = parse_count<int>(word, argv[++next]);
        } else if (word == "--fixed-root") {
            options.fixed_root = true;
        } else if (word == "--in-place") {
            options.in_place = true;
        } else if (word == "--rewrite") {
            options.rewrite = true;
        } else if (std::ranges::count(kNames, word) != 0) {
            options.collectives.push_back(word);
        } else {
            std::fprintf(stderr, "time-collectives: unknown argument \"%s\"\n", argv[next]);
            std::exit(2);
        }
    }
    if (options.collectives.empty()) options.collectives.assign(kNames.begin(), kNames.end());
    return options;
}

}  // namespace

int main(int argc, char** argv) {
    const Options options = parse_options(argc, argv);
    MPI_Init(&argc, &argv);
    Timer timer(options);
    for (std::size_t collective = 0; collective < kNames.size(); ++collective) {
        if (std::ranges::count(options.collectives, kNames[collective]) == 0) continue;
        if (kNames[collective] == "barrier") {
            timer.report(collective, 0);
            continue;
        }
        for (std::size_t bytes = 8; bytes <= options.max_bytes; bytes *= 2) timer.report(collective, bytes);
    }
    MPI_Finalize();
}
