// Goes through boxes again and again, checking and rewriting every word, and counts on which nodes it finds them.
// With --stress it also frees, resizes and pins boxes and forks, at seeded moments. Any wrong word aborts it.

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <numeric>
#include <random>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "test-apps/workloads/common/options.h"

namespace sweeper {

using Word = std::uint64_t;
using Pages = std::map<int, std::size_t>;  // by node

constexpr std::size_t kPageWords = 4096 / sizeof(Word);
enum Order : std::uint8_t { kRising, kShuffled, kRandom };

struct Settings {
    std::size_t boxes, words, threads, order;
    int effort, iterations, first_counted, seed;
};

/// Word i holds stamp + i.
struct Box {
    Word* words;
    std::size_t size;
    Word stamp;
};

void require(bool holds, const char* what) {
    if (holds) return;
    std::fprintf(stderr, "sweeper: %s\n", what);
    std::abort();
}

[[gnu::noinline]] void resize_box(Box& box, std::size_t size) {
    void* resized = std::realloc(box.words, size * sizeof(Word));
    require(resized != nullptr, "no memory");
    box.words = static_cast<Word*>(resized);
    for (; box.size < size; ++box.size) box.words[box.size] = box.stamp + box.size;
    box.size = size;
}

[[gnu::noinline]] void work_on(Box& box, int effort) {
    const Box before = box;
    box.stamp = box.stamp * 6364136223846793005 + 1;
    for (std::size_t i = 0; i < before.size; ++i) {
        Word word = before.words[i];
        require(word == before.stamp + i, "a word has changed");
        for (int round = 0; round < effort; ++round) asm volatile("" : "+r"(word));
        before.words[i] = word - before.stamp + box.stamp;
    }
}

void count_pages(const Box& box, Pages& counts) {
    std::vector<const Word*> pages;
    for (std::size_t i = 0; i < box.size; i += kPageWords) pages.push_back(box.words + i);
    std::vector<int> nodes(pages.size());
    require(syscall(SYS_move_pages, 0, pages.size(), pages.data(), nullptr, nodes.data(), 0) == 0, "move_pages fails");
    for (const int node : nodes) ++counts[std::max(node, -1)];
}

/// What one thread does to its boxes between two of them.
class Stress {
public:
    Stress(std::span<Box> boxes, std::size_t words, unsigned seed) : boxes_(boxes), words_(words), random_(seed) {}

    /// The boxes around `at` are those that are on their way.
    void strike(std::size_t at) {
        Box& box = boxes_[(at + boxes_.size() - 2 + random_() % 6) % boxes_.size()];
        switch (random_() % 12) {
            case 0:
                std::free(box.words);
                box = {nullptr, 0, random_()};
                return resize_box(box, words_);
            case 1:
            case 2:
                return resize_box(box, words_ / 2 + random_() % words_);
            case 3:
                return fork_child();
            case 4:
                return pin(box);
            default:
                return;
        }
    }

    void end() {
        end_child();
        unpin();
    }

private:
    /// The child shares every page for a while. It then checks that it still sees the old contents, and overwrites
    /// them.
    void fork_child() {
        if (child_ != 0) return end_child();
        require(pipe(go_.data()) == 0, "no pipe");
        child_ = fork();
        require(child_ >= 0, "cannot fork");
        if (child_ != 0) return;
        close(go_[1]);
        char go = 0;
        require(read(go_[0], &go, 1) == 1, "the parent is gone");
        for (Box& box : boxes_) work_on(box, 0);
        _exit(0);
    }

    void end_child() {
        if (child_ == 0) return;
        int status = 1;
        require(write(go_[1], "!", 1) == 1 && waitpid(std::exchange(child_, 0), &status, 0) > 0, "the child is lost");
        require(status == 0, "the child failed");
        for (const int end : go_) close(end);
    }

    /// A pipe holds on to pages that are spliced into it, as a network card does to a registered buffer.
    void pin(const Box& box) {
        if (pinning_[0] >= 0) return unpin();
        require(pipe(pinning_.data()) == 0, "no pipe");
        for (std::size_t part = 0; part < 8; ++part) {
            const iovec word{box.words + part * (box.size / 8), sizeof(Word)};
            require(vmsplice(pinning_[1], &word, 1, SPLICE_F_NONBLOCK) > 0, "cannot splice");
        }
    }

    void unpin() {
        for (int& end : pinning_) close(std::exchange(end, -1));
    }

    std::span<Box> boxes_;
    std::size_t words_;
    std::mt19937_64 random_;
    pid_t child_ = 0;
    std::array<int, 2> go_{};
    std::array<int, 2> pinning_{-1, -1};
};

Pages sweep(const Settings& settings, std::span<Box> boxes, unsigned thread) {
    std::vector<std::size_t> order(boxes.size());
    std::iota(order.begin(), order.end(), 0);
    std::mt19937 random(thread);
    Stress stress(boxes, settings.words, static_cast<unsigned>(settings.seed) * 1000 + thread);
    Pages used;
    for (int iteration = 1; iteration <= settings.iterations; ++iteration) {
        if (settings.order == kRandom || (settings.order == kShuffled && iteration == 1))
            std::ranges::shuffle(order, random);
        for (const std::size_t at : order) {
            if (iteration >= settings.first_counted) count_pages(boxes[at], used);
            work_on(boxes[at], settings.effort);
            if (settings.seed != 0) stress.strike(at);
        }
    }
    stress.end();
    return used;
}

void print(const char* moment, const Pages& pages) {
    for (const auto& [node, count] : pages) std::printf("phase: %s node: %d pages: %zu\n", moment, node, count);
}

}  // namespace sweeper

int main(int argc, char** argv) {
    using namespace sweeper;
    workload::Options options(
        argc, argv,
        "sweeper [--boxes N] [--kib N] [--threads N] [--order rising|shuffled|random] [--effort N] "
        "[--iterations N] [--census FIRST_ITERATION] [--stress SEED] [--blocks each|one]");
    const auto count = [&](const char* name, int fallback) {
        return static_cast<std::size_t>(options.count(name, fallback));
    };
    const Settings settings{
        count("--boxes", 32),         count("--kib", 256) * 1024 / sizeof(Word),
        count("--threads", 1),        options.choice("--order", {"rising", "shuffled", "random"}, kRising),
        options.count("--effort", 0), options.count("--iterations", 4),
        options.count("--census", 3), options.count("--stress", 0)};
    const bool is_one_block = options.choice("--blocks", {"each", "one"}, 0) == 1;
    options.finish();
    require(!is_one_block || settings.seed == 0, "--stress needs a block for each box");

    std::vector<Box> blocks(is_one_block ? 1 : settings.boxes);
    for (Box& block : blocks) resize_box(block, settings.words * settings.boxes / blocks.size());
    std::vector<Box> boxes = blocks;
    boxes.resize(settings.boxes);
    for (std::size_t at = 0; is_one_block && at < boxes.size(); ++at)
        boxes[at] = {blocks[0].words + at * settings.words, settings.words, at * settings.words};

    Pages used;
    std::mutex mutex;
    std::vector<std::thread> threads(settings.threads);
    const std::size_t each = settings.boxes / settings.threads;
    for (unsigned thread = 0; thread < threads.size(); ++thread) {
        threads[thread] = std::thread([&, thread] {
            const Pages own = sweep(settings, std::span(boxes).subspan(thread * each, each), thread);
            const std::lock_guard lock(mutex);
            for (const auto& [node, pages] : own) used[node] += pages;
        });
    }
    for (std::thread& thread : threads) thread.join();

    Pages at_the_end;
    for (const Box& box : boxes) count_pages(box, at_the_end);
    Word checksum = 0;
    for (Box& box : boxes) {
        work_on(box, 0);
        checksum = checksum * 31 + box.words[box.size - 1];
    }
    std::printf("checksum: %016lx\n", checksum);
    print("sweep", used);
    print("end", at_the_end);
}
