#include "batch/train.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <numeric>

#include "absl/strings/str_format.h"
#include "batch/prefetcher.h"
#include "batch/replicas.h"
#include "formats/checkpoint/reader.h"
#include "runtime/boundary.h"
#include "runtime/endpoint.h"
#include "runtime/save.h"
#include "tensor_io/elements.h"
#include "tensor_io/refusal.h"

namespace runnel::batch {
namespace {

using internal::Clock;
using internal::Endpoint;
using internal::Unwrap;
using internal::Value;

// Where training stands. A checkpoint holds it as an int64 vector, to which fields may be added.
struct Position {
  static constexpr std::string_view kTensor = "runnel/position";

  int64_t steps = 0;
  int64_t epoch = 0;
  int64_t step_in_epoch = 0;

  // What decides the batches. If these change, `step_in_epoch` means nothing.
  std::array<int64_t, 6> batching = {};

  Value Encode() const {
    std::vector<int64_t> fields = {steps, epoch, step_in_epoch};
    fields.insert(fields.end(), batching.begin(), batching.end());
    return Value::Of<int64_t>({std::ssize(fields)}, fields);
  }

  static Position Decode(const Value& value) {
    Position position;
    const std::span<const int64_t> fields = value.elements<int64_t>();
    if (value.dtype() != DType::kInt64 || fields.size() < 3 + position.batching.size() ||
        std::ranges::min(fields.first(3)) < 0) {
      io::Refuse("the saved position is damaged");
    }
    position = {fields[0], fields[1], fields[2]};
    std::ranges::copy(fields.subspan(3, position.batching.size()), position.batching.begin());
    return position;
  }
};

double MeanOf(const Tensor& tensor) {
  long double sum = 0;
  for (size_t i = 0; i < tensor.size(); ++i) sum += io::NumberAt(tensor, i).real();
  return static_cast<double>(sum / tensor.size());
}

class Trainer {
 public:
  Trainer(const Task& task, const TrainOptions& options)
      : task_(task),
        options_(options),
        session_(*internal::SessionAccess::Get(task.session)),
        replicas_(std::make_shared<Replicas>(task.peers)) {}

  bool Train() {
    if (task_.data.size() == 0) io::Refuse("the data has no samples");
    LoaderOptions batching = task_.loader;
    batching.rank = task_.peers.rank();
    batching.world_size = task_.peers.size();
    const BalancedLoader loader(
        task_.data.size(), [&](int64_t i) { return CostOf(task_.data.Read(i)); }, batching);
    position_.batching = {task_.data.size(),
                          batching.batch_size * batching.world_size,
                          std::bit_cast<int64_t>(batching.cost_budget),
                          std::bit_cast<int64_t>(batching.randomness),
                          static_cast<int64_t>(batching.seed),
                          2 * static_cast<int64_t>(batching.tail) + (batching.shuffle ? 1 : 0)};
    Resume();
    Prepare();
    while (!stopped_ && position_.epoch < options_.epochs && position_.steps < options_.max_steps) {
      RunEpoch(loader.Epoch(position_.epoch));
    }
    Save();
    if (stopped_)
      Report(absl::StrCat("stopped after step ", position_.steps,
                          options_.folder.empty() ? "" : "; the same command resumes"));
    return !stopped_;
  }

 private:
  void Report(const std::string& line) const {
    if (task_.peers.rank() == 0) options_.report(line);
  }

  // Only rank 0 need see the folder.
  void Resume() {
    std::vector<Tensor> saved;
    const absl::StatusOr<std::string> prefix = internal::FindCheckpoint(options_.folder / "");
    if (task_.peers.rank() == 0 && !options_.folder.empty() && prefix.ok()) {
      internal::FileAccess files;
      files.Allow(*prefix);
      const absl::StatusOr<Value> value =
          Unwrap(internal::Checkpoint::Open(*prefix, &files, nullptr)).Read(Position::kTensor, "");
      if (!absl::IsNotFound(value.status())) {
        saved.push_back(internal::TensorAccess::Wrap(Unwrap(value)));
        Unwrap(internal::Restore(session_, *prefix));
      }
    }
    saved = task_.peers.Gather(std::move(saved))[0];
    if (saved.empty()) return;
    const auto batching = position_.batching;
    position_ = Position::Decode(*internal::TensorAccess::Get(saved[0]));
    Report(
        absl::StrCat("resuming from ", options_.folder.string(), " after step ", position_.steps));
    if (std::exchange(position_.batching, batching) != batching &&
        std::exchange(position_.step_in_epoch, 0) > 0) {
      Report(absl::StrCat("the batches have changed, so epoch ", position_.epoch + 1,
                          " starts again"));
    }
  }

  std::vector<std::string> Fetches() const {
    return std::vector<std::string>(options_.loss.empty() ? 0 : 1, options_.loss);
  }

  void Prepare() {
    Endpoint::Rewrite rewrite;
    if (task_.peers.size() > 1) {
      replicas_->Broadcast(session_);
      rewrite = [this](internal::Graph& graph) {
        return internal::ShareGradients(graph, session_.environment(),
                                        static_cast<int>(task_.data.inputs().size()), replicas_);
      };
    }
    step_ = Unwrap(Endpoint::Make(session_, task_.Spec(Fetches(), options_.targets),
                                  Endpoint::Caller::kHost, rewrite));
  }

  // An empty batch has a stand-in, so that this rank still takes part in the step.
  std::vector<Tensor> Load(std::span<const int64_t> batch) const {
    std::vector<Sample> samples;
    for (const int64_t sample : batch) samples.push_back(task_.data.Read(sample));
    if (samples.empty()) samples.push_back(task_.data.Read(0));
    std::vector<int64_t> all(samples.size());
    std::iota(all.begin(), all.end(), 0);
    return task_.Inputs(samples, all);
  }

  // Names the sample on which the loss fails too, if there is one.
  [[noreturn]] void Blame(const Batch& batch, const absl::Status& status) const {
    if (!options_.loss.empty() && absl::IsInvalidArgument(status)) {
      const Callable loss = task_.session.Prepare(task_.Spec(Fetches()));
      std::vector<Tensor> outputs;
      for (const int64_t& sample : batch.samples) {
        try {
          loss.Run(Load({&sample, 1}), outputs, task_.run);
        } catch (const Error& error) {
          io::Refuse(task_.data.Where(sample), ": ", error.what());
        }
      }
    }
    internal::Throw(status);
  }

  void RunEpoch(std::span<const Batch> batches) {
    if (batches.empty()) io::Refuse("the data does not fill one step, and the tail is dropped");
    const int64_t total = std::ssize(batches);
    batches = batches.subspan(std::min(position_.step_in_epoch, total));
    batches = batches.first(std::min(std::ssize(batches), options_.max_steps - position_.steps));
    Prefetcher<std::vector<Tensor>> inputs(std::ssize(batches),
                                           [&](int64_t i) { return Load(batches[i].samples); });
    std::array<double, 2> loss = {};  // Its sum over the samples, and their number.
    std::vector<Tensor> outputs;
    for (const Batch& batch : batches) {
      const auto own = static_cast<double>(batch.samples.size());
      std::array<double, 2> all = {own, options_.stop != nullptr && *options_.stop ? 1.0 : 0.0};
      task_.peers.Sum(all);
      stopped_ = all[1] > 0;
      if (stopped_) break;
      replicas_->set_weight(own / all[0]);
      if (const absl::Status status = step_->Run(inputs.Next(), outputs, task_.run); !status.ok())
        Blame(batch, status);
      if (!outputs.empty() && own > 0) loss = {loss[0] + own * MeanOf(outputs[0]), loss[1] + own};
      ++position_.steps;
      task_.progress(++position_.step_in_epoch, total);
      if (Clock::now() - saved_at_ >= std::chrono::duration<double>(options_.save_seconds)) Save();
    }
    task_.peers.Sum(loss);
    Report(absl::StrCat("epoch ", position_.epoch + 1, ", step ", position_.steps,
                        loss[1] > 0 ? absl::StrFormat(": loss %.6g", loss[0] / loss[1]) : ""));
    if (position_.step_in_epoch < total) return;
    ++position_.epoch;
    position_.step_in_epoch = 0;
  }

  void Save() {
    if (task_.peers.rank() == 0 && !options_.folder.empty()) {
      const internal::SavedTensor position{std::string(Position::kTensor), "", position_.Encode()};
      Unwrap(internal::Save(session_, options_.folder, {&position, 1}));
    }
    saved_at_ = Clock::now();
  }

  const Task& task_;
  const TrainOptions& options_;
  internal::SessionState& session_;
  const std::shared_ptr<Replicas> replicas_;
  std::shared_ptr<Endpoint> step_;
  Position position_;
  Clock::time_point saved_at_ = Clock::now();
  bool stopped_ = false;
};

}  // namespace

bool Train(const Task& task, const TrainOptions& options) {
  if (options.targets.empty() && options.loss.empty())
    io::Refuse("name the training step with --target, or its loss with --loss");
  return Trainer(task, options).Train();
}

}  // namespace runnel::batch
