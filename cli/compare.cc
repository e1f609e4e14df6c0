// `runnel compare`: what each precision gains in time and memory, and what it costs in accuracy.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <numeric>
#include <optional>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/job.h"
#include "cli/process_memory.h"
#include "tensor_io/deviation.h"
#include "tensor_io/json.h"
#include "tensor_io/refusal.h"

namespace runnel::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using Inputs = std::vector<Tensor>;

// Short enough that all precisions meet the same noise, and long enough to warm the caches.
constexpr Seconds kTurn(0.05);

// Of a data set, this many batches are timed, from evenly spaced places.
constexpr int64_t kTimedBatches = 4;

// The call that the flags describe, and the inputs of each Run of it.
class Trial {
 public:
  Trial(const Flags& flags, Session session)
      : task_{.session = std::move(session), .peers = alone_},
        batch_size_(flags.loader.batch_size),
        fetches_(flags.fetches) {
    if (fetches_.empty()) {
      for (const TensorInfo& output : task_.session.signature().outputs)
        fetches_.push_back(output.name);
    }
    if (fetches_.empty()) io::Refuse("there is no output to compare; name one with --fetch");
    task_.constants = ReadFeeds(flags, task_.session);
    if (!flags.data.empty()) {
      AddData(flags, task_, fetches_, {});
      if (task_.data.size() == 0) io::Refuse("the data has no samples");
      if (!task_.data.batchable()) batch_size_ = 1;
    } else {
      const Session::Feeds invented = InventedFeeds(flags, task_.session);
      task_.constants.insert(task_.constants.end(), invented.begin(), invented.end());
      invented_ = !invented.empty();
    }
  }

  CallSpec spec() const { return task_.Spec(fetches_); }
  bool invented() const { return invented_; }
  int64_t runs() const { return std::max<int64_t>(1, (task_.data.size() - 1) / batch_size_ + 1); }

  Inputs InputsOf(int64_t run) const {
    std::vector<batch::Sample> samples;
    for (int64_t i = run * batch_size_; i < std::min((run + 1) * batch_size_, task_.data.size());
         ++i)
      samples.push_back(task_.data.Read(i));
    if (samples.empty()) {
      Inputs inputs;
      for (const auto& [name, tensor] : task_.constants) inputs.push_back(tensor);
      return inputs;
    }
    std::vector<int64_t> all(samples.size());
    std::iota(all.begin(), all.end(), 0);
    return task_.Inputs(samples, all);
  }

  // A last batch that is not full would make the others look quicker.
  std::vector<Inputs> TimedInputs() const {
    const int64_t full = std::max<int64_t>(1, task_.data.size() / batch_size_);
    const int64_t count = std::min(full, kTimedBatches);
    std::vector<Inputs> timed;
    timed.reserve(count);
    for (int64_t i = 0; i < count; ++i) timed.push_back(InputsOf(i * full / count));
    return timed;
  }

 private:
  batch::Peers alone_;
  batch::Task task_;
  int64_t batch_size_;
  std::vector<std::string> fetches_;
  bool invented_ = false;
};

// The model in one precision, and what is measured of it.
struct Contender {
  std::string_view name;
  Callable call;
  std::vector<Tensor> outputs = {};
  double megabytes = 0;
  std::vector<io::Deviation> deviations = {};
  std::vector<double> milliseconds = {};  // For a Run, in each turn.

  double median() const { return milliseconds[milliseconds.size() / 2]; }
};

// Also makes the first Run, on `inputs`, since that is when weights are packed.
Contender Load(Flags flags, std::string_view name, Precision precision, const Runtime& runtime,
               const CallSpec& spec, const Inputs& inputs) {
  flags.precision = precision;
  const double before = ResidentDataMegabytes();
  Contender contender{name, LoadSession(flags, runtime).Prepare(spec)};
  contender.call.Run(inputs, contender.outputs, OptionsOf(flags));
  runtime.Trim();
  contender.megabytes = ResidentDataMegabytes() - before;
  for (const Tensor& output : contender.outputs)
    contender.megabytes -= static_cast<double>(output.bytes()) / (1 << 20);
  contender.megabytes = std::max(contender.megabytes, 0.0);
  contender.deviations.resize(spec.fetches.size());
  return contender;
}

// The first contender is the reference. Each has made the first Run.
void MeasureErrors(std::vector<Contender>& contenders, const Trial& trial,
                   const RunOptions& options) {
  for (int64_t run = 0; run < trial.runs(); ++run) {
    const Inputs inputs = run > 0 ? trial.InputsOf(run) : Inputs();
    for (Contender& contender : contenders) {
      if (run > 0) contender.call.Run(inputs, contender.outputs, options);
      for (size_t i = 0; i < contender.outputs.size(); ++i)
        contender.deviations[i].Add(contender.outputs[i], contenders[0].outputs[i]);
    }
  }
}

// They take turns, until `seconds` have passed and each has had one.
void MeasureTimes(std::vector<Contender>& contenders, const std::vector<Inputs>& timed,
                  double seconds, const RunOptions& options) {
  const Clock::time_point start = Clock::now();
  const Seconds turn = std::min(kTurn, Seconds(seconds));
  do {
    for (Contender& contender : contenders) {
      const Clock::time_point begin = Clock::now();
      double runs = 0;
      do {
        for (const Inputs& inputs : timed) contender.call.Run(inputs, contender.outputs, options);
        runs += static_cast<double>(timed.size());
      } while (Clock::now() - begin < turn);
      contender.milliseconds.push_back(1e3 * Seconds(Clock::now() - begin).count() / runs);
    }
  } while (Clock::now() - start < Seconds(seconds));
  for (Contender& contender : contenders) std::ranges::sort(contender.milliseconds);
}

std::string Table(const std::vector<Contender>& contenders, const std::vector<std::string>& names) {
  const auto line = [](std::string_view figures, std::string_view error, std::string_view agreement,
                       std::string_view output) {
    return absl::StrFormat("%-40s %9s %10s  %s\n", figures, error, agreement, output);
  };
  std::string table =
      line(absl::StrFormat("%-9s %10s %7s %11s", "precision", "ms/run", "speed", "weights MB"),
           "error", "agreement", "output");
  for (const Contender& contender : contenders) {
    std::string figures =
        absl::StrFormat("%-9s %10.4f %6.2fx %11.1f", contender.name, contender.median(),
                        contenders[0].median() / contender.median(), contender.megabytes);
    for (size_t i = 0; i < names.size(); ++i) {
      const std::optional<double> error = contender.deviations[i].relative_error();
      const std::optional<double> share = contender.deviations[i].agreement();
      // Rounded down, so that 100% means all.
      table += line(std::exchange(figures, ""), error ? absl::StrFormat("%.2g", *error) : "-",
                    share ? absl::StrFormat("%.2f%%", std::floor(1e4 * *share + 1e-9) / 100) : "-",
                    names[i]);
    }
  }
  return table;
}

std::string JsonNumber(std::optional<double> number) {
  if (!number) return "null";
  return std::isfinite(*number) ? absl::StrFormat("%.9g", *number) : R"("inf")";
}

std::string Json(const std::vector<Contender>& contenders, const std::vector<std::string>& names) {
  std::vector<std::string> entries;
  for (const Contender& contender : contenders) {
    std::vector<std::string> outputs;
    outputs.reserve(names.size());
    for (size_t i = 0; i < names.size(); ++i) {
      outputs.push_back(absl::StrFormat(R"({"name": %s, "error": %s, "agreement": %s})",
                                        io::JsonString(names[i]),
                                        JsonNumber(contender.deviations[i].relative_error()),
                                        JsonNumber(contender.deviations[i].agreement())));
    }
    entries.push_back(absl::StrFormat(
        R"({"precision": "%s", "ms": %s, "weights_mb": %.2f, "outputs": [%s]})", contender.name,
        JsonNumber(contender.median()), contender.megabytes, absl::StrJoin(outputs, ", ")));
  }
  return absl::StrCat("[", absl::StrJoin(entries, ",\n "), "]\n");
}

}  // namespace

void Compare(const Flags& flags) {
  const Runtime runtime(flags.runtime);
  const Trial trial(flags, LoadSession(flags, runtime));
  const CallSpec spec = trial.spec();
  const std::vector<Inputs> timed = trial.TimedInputs();
  runtime.Trim();

  std::vector<Contender> contenders;
  for (const auto& [name, precision] : kPrecisions) {
    if (precision == Precision::kExact || flags.precision.value_or(precision) == precision)
      contenders.push_back(Load(flags, name, precision, runtime, spec, timed[0]));
  }
  MeasureErrors(contenders, trial, OptionsOf(flags));
  MeasureTimes(contenders, timed, flags.seconds, OptionsOf(flags));

  std::cout << (flags.json ? Json(contenders, spec.fetches)
                           : Printable(Table(contenders, spec.fetches)));
  if (trial.invented())
    std::cerr << "runnel: the inputs were made up; for errors that count, give --feed or --data\n";
}

}  // namespace runnel::cli
