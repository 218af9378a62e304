// Lets the black-box tests call the C interface: `tally-script SCRIPT [single]` makes the calls that a file lists.
//
// A line is WHO COMMAND ARGUMENT..., where WHO is all, compute, servers or a rank of MPI_COMM_WORLD. For each line that
// it runs, rank R appends the line's number, the status, and the error or the command's value to SCRIPT.R.
// With `single`, MPI starts without support for threads.
#include <memplace/tally.h>
#include <sys/resource.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

class Interpreter {
public:
    explicit Interpreter(int rank) : rank_(rank) {}

    bool is(const std::string& who) const {
        return who == "all" || who == (compute_ == MPI_COMM_NULL ? "servers" : "compute") ||
               who == std::to_string(rank_);
    }

    int run(std::istream& line, std::ostream& value) {
        const auto command = next<std::string>(line);
        if (command == "create") return create(line, value);
        if (command == "serve") return memplace_tally_serve(tally_);
        if (command == "begin") return memplace_tally_begin_batch(tally_);
        if (command == "score") return score(line);
        if (command == "replay") return replay(line, value);
        if (command == "end") return memplace_tally_end_batch(tally_);
        if (command == "read") return read(line, value);
        if (command == "write") return memplace_tally_write(tally_, next<std::string>(line).c_str());
        if (command == "checkpoint") return memplace_tally_checkpoint(tally_, next<std::string>(line).c_str());
        if (command == "resume") return memplace_tally_resume(tally_, next<std::string>(line).c_str());
        if (command == "destroy") return memplace_tally_destroy(std::exchange(tally_, nullptr));
        if (command == "batches") {
            value << memplace_tally_batches(tally_);
        } else if (command == "sleep") {
            std::this_thread::sleep_for(std::chrono::duration<double>(next<double>(line)));
        } else if (command == "clock") {
            value << std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
        } else if (command == "peak-memory") {
            value << peak_memory();
        } else if (command == "numa-maps") {
            std::ifstream maps("/proc/self/numa_maps");
            for (std::string mapping; std::getline(maps, mapping);) value << mapping << ';';
        } else if (command == "limit-files") {
            limit_files(line);
        } else {
            std::abort();
        }
        return MEMPLACE_TALLY_OK;
    }

private:
    template <typename T>
    static T next(std::istream& line) {
        T word{};
        line >> word;
        return word;
    }

    // Takes the options in their order. Gives the rank in the compute communicator and its size.
    int create(std::istream& line, std::ostream& value) {
        memplace_tally_options options{};
        line >> options.bins >> options.servers >> options.mode >> options.message_bytes >> options.in_flight >>
            options.host_memory;
        if (compute_ != MPI_COMM_NULL) MPI_Comm_free(&compute_);
        const int status = memplace_tally_create(MPI_COMM_WORLD, &options, &tally_, &compute_);
        if (compute_ == MPI_COMM_NULL) return status;
        MPI_Comm_rank(compute_, &compute_rank_);
        MPI_Comm_size(compute_, &compute_size_);
        value << compute_rank_ << ' ' << compute_size_;
        return status;
    }

    // FIRST SCORE...
    int score(std::istream& line) {
        const auto first = next<std::int64_t>(line);
        std::vector<double> scores;
        for (std::string word; line >> word;) scores.push_back(std::stod(word));
        return memplace_tally_score(tally_, first, std::ssize(scores), scores.data());
    }

    // FILE THREADS TIMES. The file holds doubles: for each event its first bin, its count and its scores. The compute
    // ranks' threads take the events in turn, from an array that each spoils as soon as the call returns.
    int replay(std::istream& line, std::ostream& value) {
        std::ifstream file(next<std::string>(line), std::ios::binary | std::ios::ate);
        const int threads = next<int>(line);
        const int times = next<int>(line);
        std::vector<double> words(static_cast<std::size_t>(file.tellg()) / sizeof(double));
        file.seekg(0).read(reinterpret_cast<char*>(words.data()), std::ssize(words) * 8);

        std::mutex mutex;
        int worst = MEMPLACE_TALLY_OK;
        const auto play = [&](int thread) {
            std::vector<double> scores;
            int turn = 0;
            for (auto event = words.begin(); event != words.end(); event += 2 + static_cast<long>(event[1])) {
                if (turn++ % (compute_size_ * threads) != compute_rank_ * threads + thread) continue;
                const auto first = static_cast<std::int64_t>(event[0]);
                const auto count = static_cast<std::int64_t>(event[1]);
                for (int time = 0; time < times; ++time) {
                    scores.assign(event + 2, event + 2 + count);
                    if (const int status = memplace_tally_score(tally_, first, count, scores.data())) {
                        const std::scoped_lock lock(mutex);
                        worst = status;
                        value << memplace_tally_error();
                    }
                    scores.assign(scores.size(), -1e9);
                }
            }
        };
        std::vector<std::jthread> helpers;
        for (int thread = 1; thread < threads; ++thread) helpers.emplace_back(play, thread);
        play(0);
        helpers.clear();
        return worst;
    }

    // FIRST COUNT. Gives each bin's mean and standard error.
    int read(std::istream& line, std::ostream& value) {
        const auto first = next<std::int64_t>(line);
        std::vector<double> mean(next<std::size_t>(line));
        std::vector<double> error(mean.size());
        const int status = memplace_tally_read(tally_, first, std::ssize(mean), mean.data(), error.data());
        for (std::size_t i = 0; i < mean.size(); ++i) value << mean[i] << ' ' << error[i] << ' ';
        return status;
    }

    static long peak_memory() {
        std::ifstream status("/proc/self/status");
        while (status && next<std::string>(status) != "VmHWM:") continue;
        return next<long>(status) * 1024;
    }

    // BYTES crash|refuse: what a write beyond that offset does to this rank.
    static void limit_files(std::istream& line) {
        const rlimit size = {next<rlim_t>(line), RLIM_INFINITY};
        const rlimit no_core = {0, 0};
        setrlimit(RLIMIT_FSIZE, &size);
        setrlimit(RLIMIT_CORE, &no_core);
        std::signal(SIGXFSZ, next<std::string>(line) == "crash" ? SIG_DFL : SIG_IGN);
    }

    int rank_;
    memplace_tally* tally_ = nullptr;
    MPI_Comm compute_ = MPI_COMM_NULL;
    int compute_rank_ = 0;
    int compute_size_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
    int level = 0;
    MPI_Init_thread(nullptr, nullptr, argc > 2 ? MPI_THREAD_SINGLE : MPI_THREAD_SERIALIZED, &level);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    Interpreter interpreter(rank);

    std::ifstream script(argv[1]);
    std::ofstream log(argv[1] + ("." + std::to_string(rank)));
    int number = 0;
    for (std::string text; std::getline(script, text); ++number) {
        std::istringstream line(text);
        if (std::string who; !(line >> who) || !interpreter.is(who)) continue;
        std::ostringstream value;
        value.precision(17);
        const int status = interpreter.run(line, value);
        if (status != MEMPLACE_TALLY_OK) value << memplace_tally_error();
        log << number << '\t' << status << '\t' << value.str() << '\n';
        log.flush();
    }
    MPI_Finalize();
}
