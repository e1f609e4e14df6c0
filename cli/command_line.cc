// The command line's flags and help.

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <new>

#include "cli/commands.h"

namespace runnel::cli {
namespace {

// From GCC 13 on, <iostream> leaves this to libstdc++, which may be older and not know it.
const std::ios_base::Init kStreams;

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

constexpr int kMaxThreads = 4096;
constexpr double kMaxSeconds = 1e9;  // Still fits a count of nanoseconds.

void AddList(CLI::App& command, const char* name, std::vector<std::string>& list, const char* form,
             const char* help) {
  // Not bound to `list`, since the library would then split a value in brackets at its commas.
  command
      .add_option_function<std::string>(
          name, [&list](const std::string& word) { list.push_back(word); }, help)
      ->trigger_on_parse()
      ->option_text(form);
}

CLI::Option* AddSeconds(CLI::App& command, const char* name, double& seconds, const char* help) {
  return command.add_option(name, seconds, help)
      ->check(CLI::Range(0.0, kMaxSeconds))
      ->option_text("S");
}

void AddCount(CLI::App& command, const char* name, int64_t& count, const char* help) {
  command.add_option(name, count, help)
      ->check(CLI::Range(int64_t{1}, std::numeric_limits<int64_t>::max()))
      ->option_text("N");
}

template <class Chosen, class Choice = Chosen>
void AddChoice(CLI::App& command, const char* name, Chosen& chosen,
               const std::map<std::string, Choice>& choices, const char* help) {
  command
      .add_option_function<std::string>(
          name, [&chosen, choices](const std::string& word) { chosen = choices.at(word); }, help)
      ->check(CLI::IsMember(choices))
      ->option_text("MODE");
}

void AddModelFlags(CLI::App& command, Flags& flags) {
  command.add_option("MODEL", flags.model, "A SavedModel folder, a GraphDef or a .meta file")
      ->required()
      ->option_text(" ");
  command.add_option("--signature", flags.signature, "The SavedModel's signature to use")
      ->option_text("NAME");
  command.add_option("--tags", flags.tags, "The tags of the SavedModel's graph")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->option_text("A,B");
}

void AddReadingFlags(CLI::App& command, io::ReadOptions& reading) {
  command
      .add_option("--encoding", reading.encoding,
                  "Of text files, such as windows-1252 (default: UTF-8, or UTF-16 by its mark)")
      ->option_text("NAME");
  AddChoice(command, "--pixels", reading.pixels,
            std::map<std::string, io::PixelScale>{{"0..255", io::PixelScale::kBytes},
                                                  {"0..1", io::PixelScale::kUnit},
                                                  {"-1..1", io::PixelScale::kSigned},
                                                  {"imagenet", io::PixelScale::kImageNet},
                                                  {"caffe", io::PixelScale::kCaffe}},
            "The scale of an image's pixels: 0..255 (default), 0..1, -1..1, imagenet or caffe");
  command.add_flag("--resize", reading.resize, "Resize images to the input's height and width");
}

void AddRankingFlags(CLI::App& command, Flags& flags) {
  AddCount(command, "--top", flags.top, "Give the N highest classes in place of all the scores");
  command.add_option("--labels", flags.labels, "The classes' names, one a line; implies --top 1")
      ->option_text("FILE");
}

void AddShapeFlag(CLI::App& command, Flags& flags) {
  AddList(command, "--shape", flags.shapes, "[NAME=]SIZES",
          "Make this input up, with a shape such as 8,224,224,3");
}

void AddSessionFlags(CLI::App& command, Flags& flags) {
  AddModelFlags(command, flags);
  AddList(command, "--feed", flags.feeds, "[NAME=]VALUE",
          "An input, or several by name: a .npy, .npz, CSV, TSV, text, JSON or image file, - for "
          "standard input, inline values, or @FILE for a file's bytes as one string");
  AddReadingFlags(command, flags.reading);
  AddList(command, "--init", flags.inits, "NODE", "A node to run once, first");
  command
      .add_option("--restore", flags.restore, "Read the variables from a checkpoint or its folder")
      ->option_text("PATH");
  command
      .add_option("--threads", flags.runtime.threads, "Threads to use (default: every CPU allowed)")
      ->check(CLI::Range(0, kMaxThreads))
      ->option_text("N");
  command
      .add_option("--memory-limit", flags.runtime.memory_limit,
                  "Most memory for tensors, such as 512M")
      ->transform(CLI::AsSizeValue(false))
      ->option_text("SIZE");
  AddSeconds(command, "--timeout", flags.timeout_seconds, "Fail a run after this many seconds");
  AddChoice(
      command, "--reclaim", flags.runtime.reclaim,
      {{"background", Reclaim::kBackground}, {"inline", Reclaim::kInline}, {"off", Reclaim::kOff}},
      "Who gives idle memory back: background (default), inline or off");
  AddChoice(command, "--precision", flags.precision,
            std::map<std::string, Precision>(std::begin(kPrecisions), std::end(kPrecisions)),
            "What layers compute in: exact, float32 (default), bfloat16 or int8");
  command.add_flag("--no-optimize", flags.no_optimize, "Run each op as the model states it");
  command.add_flag("--onednn,!--no-onednn", flags.one_dnn,
                   "Use oneDNN wherever it can run, or never");
}

void AddRunFlags(CLI::App& command, Flags& flags) {
  AddSessionFlags(command, flags);
  AddList(command, "--fetch", flags.fetches, "NAME[=FILE]",
          "An output, to print or to write as .npy, .csv, .tsv or .json (default: all)");
  AddList(command, "--target", flags.targets, "NODE", "A node to run for its effect");
  AddCount(command, "--steps", flags.steps, "How many times to run (default: 1)");
  command.add_option("--save", flags.save, "Write the variables to this folder at the end")
      ->option_text("DIR");
  AddList(command, "--expect", flags.expectations, "[NAME=]FILE",
          "Fail unless this output matches the file");
  command.add_option("--rtol", flags.rtol, "Relative tolerance of --expect (default: 1e-4)")
      ->check(CLI::NonNegativeNumber)
      ->option_text("R");
  command.add_option("--atol", flags.atol, "Absolute tolerance of --expect (default: 1e-5)")
      ->check(CLI::NonNegativeNumber)
      ->option_text("A");
  command.add_flag("--profile", flags.profile, "Print the time of each step");
  command.add_option("--trace", flags.trace, "Write a Chrome trace, for Perfetto")
      ->option_text("FILE");
}

void AddSampleFlags(CLI::App& command, Flags& flags) {
  constexpr int64_t kMaxBatch = 1 << 24;
  AddSessionFlags(command, flags);
  AddList(command, "--data", flags.data, "[NAME=]FILE",
          "Samples, for one input or for all that are left: .npy, CSV, TSV, text, JSON Lines, "
          "a folder of images, or - for standard input");
  command
      .add_option("--batch", flags.loader.batch_size,
                  "Samples in a batch of each process (default: 32)")
      ->check(CLI::Range(int64_t{1}, kMaxBatch))
      ->option_text("N");
}

void AddDataFlags(CLI::App& command, Flags& flags) {
  AddSampleFlags(command, flags);
  command
      .add_option("--budget", flags.loader.cost_budget,
                  "Instead, the most elements in a padded batch")
      ->check(CLI::PositiveNumber)
      ->option_text("N");
}

void AddDataCommands(CLI::App& app, Flags& flags, batch::Peers& peers) {
  CLI::App& score = *app.add_subcommand("score", "Run a model on every sample of a data set");
  AddDataFlags(score, flags);
  AddList(score, "--fetch", flags.fetches, "[NAME=]FILE",
          "Where to write an output, or all: .npy, .csv, .tsv or .jsonl (default: JSON Lines, "
          "printed)");
  AddList(score, "--keep", flags.keep, "COLUMN",
          "Carry a column of the data, such as an ID, through to the results");
  AddRankingFlags(score, flags);
  score.callback([&] { Score(flags, peers); });
  score.footer(R"(Examples:
  runnel score model --data images.npy --fetch scores=scores.npy
  runnel score model.pb --data texts.jsonl --feed keep_prob=1 --fetch results.csv
  runnel score model --data customers.csv --keep id --fetch results.csv
  runnel score model --data photos --resize --pixels 0..1 --top 3 --labels classes.txt)");

  CLI::App& train = *app.add_subcommand("train", "Run a model's training step over a data set");
  AddDataFlags(train, flags);
  AddList(train, "--target", flags.train.targets, "NODE", "The training step");
  train
      .add_option("--loss", flags.train.loss,
                  "The loss to report (default: a signature's only output)")
      ->option_text("NAME");
  AddCount(train, "--epochs", flags.train.epochs, "Passes over the data (default: 1)");
  AddCount(train, "--steps", flags.train.max_steps,
           "Stop once this many steps have been made in all");
  train.add_option("--save", flags.save, "The folder to save to, and to resume from")
      ->option_text("DIR");
  AddSeconds(train, "--save-every", flags.train.save_seconds,
             "Seconds between saves (default: 60)");
  train.add_option("--seed", flags.loader.seed, "Of the shuffle (default: 0)")->option_text("N");
  train.add_flag("!--no-shuffle", flags.loader.shuffle,
                 "Take the samples by cost, and then in order");
  train
      .add_option("--randomness", flags.loader.randomness,
                  "From 0 (default), for batches of like cost, to 1, for random ones")
      ->check(CLI::Range(0.0, 1.0))
      ->option_text("R");
  AddChoice(
      train, "--tail", flags.loader.tail,
      {{"keep", batch::Tail::kKeep}, {"drop", batch::Tail::kDrop}, {"pad", batch::Tail::kPad}},
      "For samples that do not fill a step: keep (default), drop or pad");
  train.callback([&] { Train(flags, peers); });
  train.footer(R"(Examples:
  runnel train model --signature train --data samples.jsonl --epochs 5 --save tuned
  runnel train model.pb --init init --target train --loss loss --data x=x.npy --data y=y.csv)");
}

void AddCommands(CLI::App& app, Flags& flags) {
  CLI::App& run = *app.add_subcommand("run", "Run a model, and print or save its outputs");
  AddRunFlags(run, flags);
  AddRankingFlags(run, flags);
  run.callback([&flags] { Run(flags); });
  run.footer(R"(Examples:
  runnel run model --feed images.npy
  runnel run model.pb --feed x=data.csv --feed keep_prob=1 --fetch scores=scores.npy
  runnel run model --feed 'x=[[1,2,3]]' --expect y=y.npy --rtol 1e-3
  runnel run model --feed cat.jpg --resize --pixels imagenet --top 5 --labels classes.txt

NAME is a key of the signature, node:index, or node for output 0. It may be left out where the
model has one input or one output, or the file names the inputs.)");

  CLI::App& inspect = *app.add_subcommand("inspect", "Show a model's inputs, outputs and ops");
  AddSessionFlags(inspect, flags);
  CLI::Option* const json = inspect.add_flag("--json", flags.json, "Print JSON");
  CLI::Option* const plan = inspect
                                .add_flag("--plan", flags.plan,
                                          "Print the graph after the passes, for the feeds' shapes "
                                          "or with 1 for each unknown size")
                                ->excludes(json);
  inspect.add_flag("--graphviz", flags.graphviz, "Print that graph for Graphviz")->needs(plan);
  AddList(inspect, "--fetch", flags.fetches, "NAME", "An output to plan for (default: all)");
  AddList(inspect, "--target", flags.targets, "NODE", "A node to plan for");
  AddShapeFlag(inspect, flags);
  inspect.callback([&flags] { Inspect(flags); });
  inspect.footer(R"(Examples:
  runnel inspect model
  runnel inspect model.pb --json
  runnel inspect model --plan --feed x.npy --graphviz | dot -Tsvg >plan.svg)");

  CLI::App& bench = *app.add_subcommand("bench", "Measure a model's latency, load time and memory");
  AddRunFlags(bench, flags);
  AddShapeFlag(bench, flags);
  AddSeconds(bench, "--seconds", flags.seconds, "How long to measure (default: 3)");
  bench.add_option("--callers", flags.callers, "Threads that call the model at once (default: 1)")
      ->check(CLI::Range(1, kMaxThreads))
      ->option_text("N");
  CLI::Option* const batching =
      bench
          .add_option("--batch", flags.batch_rows,
                      "Join the callers' requests, up to this many rows")
          ->check(CLI::Range(int64_t{1}, std::numeric_limits<int64_t>::max()))
          ->option_text("M");
  AddSeconds(bench, "--batch-wait", flags.batch_seconds,
             "The longest that a request waits for others (default: 0.001)")
      ->needs(batching);
  bench.add_flag("--warm-up", flags.warm_up, "Warm up for the inputs' shapes before the first run");
  AddSeconds(bench, "--idle", flags.idle_seconds,
             "Wait this long at the end, and report memory again");
  bench.add_flag("--json", flags.json, "Print JSON");
  bench.callback([&flags] { Bench(flags); });
  bench.footer(R"(Examples:
  runnel bench model --threads 1 --profile
  runnel bench model.pb --feed x=x.npy --callers 8 --batch 8 --idle 2 --json

With no --feed, the inputs are made up, with 1 for each size that no --shape gives.)");

  CLI::App& compare =
      *app.add_subcommand("compare", "Measure the time, memory and error of each precision");
  AddSampleFlags(compare, flags);
  AddShapeFlag(compare, flags);
  compare.get_option("--precision")
      ->description("Compare only this with exact: float32, bfloat16 or int8 (default: all)");
  AddList(compare, "--fetch", flags.fetches, "NAME", "An output to compare (default: all)");
  AddSeconds(compare, "--seconds", flags.seconds, "How long to time, in all (default: 3)");
  compare.add_flag("--json", flags.json, "Print JSON");
  compare.callback([&flags] { Compare(flags); });
  compare.footer(R"(Examples:
  runnel compare model --feed images.npy --threads 1
  runnel compare model.pb --data samples.jsonl --batch 8 --fetch scores --json

Speed and error are against exact. The error is the norm of the difference over the norm of the
output. Agreement is how often the top class is the same, or for integers and strings each element.)");

  CLI::App& ops = *app.add_subcommand("ops", "List the ops that this build runs");
  ops.callback([] {
    for (const std::string& op : SupportedOps()) std::cout << op << '\n';
  });
  ops.footer("Example:\n  runnel ops | grep Conv");
}

int Execute(int argc, char** argv, batch::Peers* peers) {
  // `bazel run` starts a program in a folder of its own.
  if (const char* folder = std::getenv("BUILD_WORKING_DIRECTORY"))
    std::filesystem::current_path(folder);

  Flags flags;
  if (peers == nullptr || peers->rank() == 0) {
    flags.reading.note = [](const std::string& note) {
      std::cerr << "runnel: note: " << Printable(note) << '\n';
    };
  }
  CLI::App app("Runs TensorFlow models on the CPU, without TensorFlow.",
               peers != nullptr ? "runnel-mpi" : "runnel");
  app.get_formatter()->enable_footer_formatting(false);
  app.set_version_flag(
      "--version", "runnel " + std::string(Version()) + " (" + std::string(InstructionSet()) + ")",
      "Print the version, and the instruction set in use");
  app.require_subcommand(0, 1);
  batch::Peers alone;
  if (peers == nullptr) AddCommands(app, flags);
  AddDataCommands(app, flags, peers != nullptr ? *peers : alone);
  app.footer(peers != nullptr ? R"(Example:
  mpirun -n 2 runnel-mpi score model --data x.npy --fetch y.npy)"
                              : R"(Examples:
  runnel inspect model
  runnel run model --feed x=x.npy --fetch y=y.npy
  runnel bench --help)");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kWrongUsage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kWrongUsage;
  }
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
  return EXIT_SUCCESS;
}

}  // namespace

int Main(int argc, char** argv, batch::Peers* peers) try {
  return Execute(argc, argv, peers);
} catch (const std::bad_alloc&) {
  std::cerr << "runnel: out of memory\n";
  return kFailure;
} catch (const std::exception& error) {
  std::cerr << "runnel: " << Printable(error.what()) << '\n';
  return kFailure;
}

}  // namespace runnel::cli
