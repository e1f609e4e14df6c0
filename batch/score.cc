#include "batch/score.h"

#include <algorithm>
#include <utility>

#include "batch/prefetcher.h"
#include "tensor_io/elements.h"
#include "tensor_io/refusal.h"

namespace runnel::batch {
namespace {

// Enough for grouping by length to save most of the padding.
constexpr int64_t kBatchesPerRaggedWindow = 16;

// Consecutive samples, or their results, up to the first that is bad.
struct Window {
  std::vector<Sample> samples;
  std::string error;
};

Window ReadWindow(const Dataset& data, int64_t first, int64_t count) {
  Window window;
  try {
    for (int64_t i = first; i < std::min(first + count, data.size()); ++i)
      window.samples.push_back(data.Read(i));
  } catch (const Error& error) {
    window.error = error.what();
  }
  return window;
}

// Under a budget, as many as fit if all are like the first.
int64_t SamplesInABatch(const Task& task) {
  const Window first = ReadWindow(task.data, 0, task.loader.cost_budget > 0 ? 1 : 0);
  if (first.samples.empty()) return task.loader.batch_size;
  const double fit = task.loader.cost_budget / std::max(CostOf(first.samples[0]), 1.0);
  return std::max(task.loader.batch_size,
                  static_cast<int64_t>(std::min(fit, static_cast<double>(task.data.size()))));
}

class Scorer {
 public:
  Scorer(const Task& task, const std::vector<std::string>& fetches)
      : task_(task), fetches_(fetches), call_(task.session.Prepare(task.Spec(fetches))) {}

  // `window` starts at sample `first`.
  Window Score(Window window, int64_t first) const {
    Window results{std::vector<Sample>(window.samples.size()), std::move(window.error)};
    LoaderOptions options = task_.loader;
    options.shuffle = false;
    options.tail = Tail::kKeep;
    const auto cost = [&](int64_t i) { return CostOf(window.samples[i]); };
    int64_t bad = std::ssize(window.samples);
    for (const Batch& batch : BalancedLoader(bad, cost, options).Epoch(0)) {
      try {
        Run(window, batch.samples, results);
      } catch (const Error& of_batch) {
        const auto [sample, message] = Blame(window, batch.samples, of_batch);
        if (sample >= bad) continue;
        bad = sample;
        results.error = absl::StrCat(task_.data.Where(first + sample), ": ", message);
      }
    }
    for (int64_t i = 0; i < bad; ++i) {
      if (results.samples[i].empty())
        Run(window, {&i, 1}, results);  // It shared a batch with a bad one.
    }
    results.samples.resize(bad);
    return results;
  }

 private:
  void Run(const Window& window, std::span<const int64_t> chosen, Window& results) const {
    std::vector<Tensor> outputs;
    call_.Run(task_.Inputs(window.samples, chosen), outputs, task_.run);
    for (size_t k = 0; k < outputs.size(); ++k) {
      if (!outputs[k].shape().empty() && outputs[k].shape()[0] == std::ssize(chosen)) continue;
      io::Refuse("\"", fetches_[k], "\" is ", io::TypeText(outputs[k]), " for ", chosen.size(),
                 " samples, which is not one result for each");
    }
    for (int64_t row = 0; row < std::ssize(chosen); ++row) {
      Sample& result = results.samples[chosen[row]] = {};
      for (const Tensor& output : outputs) result.push_back(RowOf(output, row));
    }
  }

  // The first sample of a failed batch that also fails alone, or else just the first.
  std::pair<int64_t, std::string> Blame(const Window& window, std::vector<int64_t> chosen,
                                        const Error& of_batch) const {
    std::ranges::sort(chosen);
    Window unused{std::vector<Sample>(window.samples.size())};
    for (const int64_t& sample : chosen) {
      try {
        Run(window, {&sample, 1}, unused);
      } catch (const Error& error) {
        return {sample, error.what()};
      }
    }
    return {chosen[0], absl::StrCat("in its batch, ", of_batch.what())};
  }

  const Task& task_;
  const std::vector<std::string>& fetches_;
  const Callable call_;
};

// Every rank's window. One travels as its samples' tensors and then its error.
std::vector<Window> Gather(Peers& peers, const Window& own, size_t outputs) {
  std::vector<Tensor> flat;
  for (const Sample& sample : own.samples) flat.insert(flat.end(), sample.begin(), sample.end());
  flat.push_back(Tensor::Scalar(own.error));
  std::vector<Window> windows;
  for (const std::vector<Tensor>& part : peers.Gather(std::move(flat))) {
    Window& window = windows.emplace_back(Window{.error = part.back().values<std::string>()[0]});
    for (const Tensor* at = part.data(); at < &part.back(); at += outputs)
      window.samples.emplace_back(at, at + outputs);
  }
  return windows;
}

}  // namespace

void Score(const Task& task, const std::vector<std::string>& fetches,
           const std::function<void(std::span<const Sample>)>& write) {
  if (fetches.empty()) io::Refuse("there is nothing to fetch");
  const Scorer scorer(task, fetches);
  const int64_t window_size =
      SamplesInABatch(task) * (task.data.ragged() ? kBatchesPerRaggedWindow : 1);
  const int64_t round_size = window_size * task.peers.size();
  const int64_t rounds = (task.data.size() + round_size - 1) / round_size;
  const auto first = [&](int64_t round) {
    return round * round_size + task.peers.rank() * window_size;
  };
  Prefetcher<Window> windows(
      rounds, [&](int64_t round) { return ReadWindow(task.data, first(round), window_size); });
  for (int64_t round = 0; round < rounds; ++round) {
    std::string error;
    for (const Window& results :
         Gather(task.peers, scorer.Score(windows.Next(), first(round)), fetches.size())) {
      if (task.peers.rank() == 0) write(results.samples);
      error = results.error;
      if (!error.empty()) break;
    }
    if (!error.empty()) {
      if (task.peers.rank() == 0) io::Refuse(error);
      return;  // Rank 0 reports it, once it has written what there is.
    }
    task.progress(std::min(task.data.size(), (round + 1) * round_size), task.data.size());
  }
}

}  // namespace runnel::batch
