// The subcommands of `runnel`. Each prints its results, and throws runnel::Error on a failure.

#ifndef RUNNEL_CLI_COMMANDS_H_
#define RUNNEL_CLI_COMMANDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "batch/train.h"
#include "runnel/runnel.h"
#include "tensor_io/read_options.h"

namespace runnel::cli {

// As --precision spells them, from the most accurate down.
inline constexpr std::pair<std::string_view, Precision> kPrecisions[] = {
    {"exact", Precision::kExact},
    {"float32", Precision::kFloat32},
    {"bfloat16", Precision::kBFloat16},
    {"int8", Precision::kInt8}};

// The command line, whose help in command_line.cc says what each flag means.
struct Flags {
  std::string model;
  std::string signature;
  std::vector<std::string> tags;
  bool json = false;
  bool plan = false;
  bool graphviz = false;

  std::vector<std::string> feeds;
  std::vector<std::string> fetches;
  std::vector<std::string> inits;
  std::vector<std::string> targets;
  int64_t steps = 1;

  io::ReadOptions reading;
  std::vector<std::string> shapes;
  std::vector<std::string> keep;
  int64_t top = 0;
  std::string labels;

  std::vector<std::string> expectations;
  double rtol = 1e-4;
  double atol = 1e-5;

  RuntimeOptions runtime;
  std::optional<Precision> precision;
  bool no_optimize = false;
  std::optional<bool> one_dnn;
  double timeout_seconds = 0;
  bool profile = false;
  std::string trace;

  double seconds = 3;
  int callers = 1;
  int64_t batch_rows = 0;  // 0 for no batching.
  double batch_seconds = 0.001;
  bool warm_up = false;
  double idle_seconds = 0;

  std::string restore;
  std::string save;
  std::vector<std::string> data;
  batch::LoaderOptions loader;
  batch::TrainOptions train;

  mutable std::optional<Session::Feeds> read_feeds;  // ReadFeeds() keeps its result here.
};

void Run(const Flags& flags);
void Bench(const Flags& flags);
void Compare(const Flags& flags);
void Inspect(const Flags& flags);
void Score(const Flags& flags, batch::Peers& peers);
void Train(const Flags& flags, batch::Peers& peers);

// Parses the command line and runs it, and returns the exit status. With `peers`, it offers only
// the commands that several processes can share.
int Main(int argc, char** argv, batch::Peers* peers = nullptr);

// `text` from a model or a file, with no control characters to act on a terminal but line ends.
std::string Printable(std::string text);

}  // namespace runnel::cli

#endif  // RUNNEL_CLI_COMMANDS_H_
