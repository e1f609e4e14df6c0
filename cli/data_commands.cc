// `runnel score` and `runnel train`.

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <exception>
#include <iostream>
#include <list>

#include "absl/strings/str_format.h"
#include "batch/results.h"
#include "batch/score.h"
#include "batch/train.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/job.h"
#include "cli/result_layout.h"
#include "tensor_io/refusal.h"

namespace runnel::cli {
namespace {

// One line on standard error that is redrawn in place, if that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted) : shown_(wanted && isatty(STDERR_FILENO) != 0) {}
  ~ProgressBar() { Clear(); }

  void Show(int64_t done, int64_t total) {
    constexpr int kWidth = 40;
    constexpr auto kInterval = std::chrono::milliseconds(100);
    if (!shown_ || Clock::now() < drawn_ + kInterval) return;
    drawn_ = Clock::now();
    std::cerr << absl::StrFormat("\r[%-*s] %d of %d", kWidth,
                                 std::string(kWidth * done / total, '#'), done, total);
  }

  void Clear() const {
    if (shown_) std::cerr << "\r\x1B[K";
  }

 private:
  using Clock = std::chrono::steady_clock;

  const bool shown_;
  Clock::time_point drawn_;
};

batch::Task LoadTask(const Flags& flags, batch::Peers& peers, ProgressBar& bar) {
  batch::Task task{.session = LoadSession(flags),
                   .peers = peers,
                   .loader = flags.loader,
                   .run = OptionsOf(flags),
                   .progress = [&bar](int64_t done, int64_t total) { bar.Show(done, total); }};
  task.constants = ReadFeeds(flags, task.session);
  return task;
}

std::atomic<bool> stop_requested = false;

// A second signal ends the process at once, which still leaves the last save whole.
void StopOnSignals() {
  struct sigaction action{};
  action.sa_handler = [](int) { stop_requested = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

}  // namespace

void Score(const Flags& flags, batch::Peers& peers) {
  const auto is_printed = [](const std::string& word) { return ParseFetch(word).file.empty(); };
  const bool prints = flags.fetches.empty() || std::ranges::any_of(flags.fetches, is_printed);
  ProgressBar bar(peers.rank() == 0 && (!prints || isatty(STDOUT_FILENO) == 0));
  batch::Task task = LoadTask(flags, peers, bar);
  const ResultLayout layout(flags, task.session);
  const std::vector<std::string>& fetches = layout.fetches();
  AddData(flags, task, fetches, {}, layout.keep());
  // Any mistake shows before a file is emptied.
  task.session.Prepare(task.Spec(fetches));
  for (const auto& [file, list] : layout.files()) {
    for (const std::string& word : flags.data) {
      if (std::error_code ignored;
          std::filesystem::equivalent(file, NameAndValue(word).second, ignored)) {
        io::Refuse(file, " holds the data; write the results elsewhere");
      }
    }
  }

  std::list<batch::ResultFile> files;
  for (const auto& [file, list] : layout.files()) {
    if (peers.rank() == 0) files.emplace_back(file, list);
  }
  int64_t written = 0;
  batch::Score(task, fetches, [&](std::span<const batch::Sample> results) {
    std::vector<batch::Sample> rows;
    // The rows before one whose kept cell is bad are written too.
    std::exception_ptr failure;
    try {
      for (const batch::Sample& result : results)
        rows.push_back(layout.Row(task.data.Kept(written++), result));
    } catch (const Error&) {
      failure = std::current_exception();
    }
    for (batch::ResultFile& file : files) file.Append(rows);
    if (failure) std::rethrow_exception(failure);
  });
}

void Train(const Flags& flags, batch::Peers& peers) {
  ProgressBar bar(peers.rank() == 0);
  batch::Task task = LoadTask(flags, peers, bar);
  batch::TrainOptions options = flags.train;
  options.folder = flags.save;
  options.stop = &stop_requested;
  options.report = [&](const std::string& line) {
    bar.Clear();
    std::cout << Printable(line) << '\n' << std::flush;
  };
  if (options.loss.empty() && options.targets.empty()) {
    const Signature signature = task.session.signature();
    if (!signature.name.empty() && signature.outputs.size() == 1)
      options.loss = signature.outputs[0].name;
  }
  AddData(flags, task, std::vector<std::string>(options.loss.empty() ? 0 : 1, options.loss),
          options.targets);
  StopOnSignals();
  if (!batch::Train(task, options) && peers.rank() == 0)
    throw Error(ErrorCode::kCancelled, "a signal stopped the training");
}

}  // namespace runnel::cli
