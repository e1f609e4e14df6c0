// The command line's flags and help.

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <new>

#include "cli/commands.h"

namespace runnel::cli {
namespace {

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

void AddSeconds(CLI::App& command, const char* name, double& seconds, const char* help) {
  command.add_option(name, seconds, help)->check(CLI::Range(0.0, kMaxSeconds))->option_text("S");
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

void AddRunFlags(CLI::App& command, Flags& flags) {
  AddModelFlags(command, flags);
  AddList(command, "--feed", flags.feeds, "[NAME=]VALUE",
          "An input: a .npy, .npz, CSV, TSV or JSON file, inline values, or @FILE for a file's "
          "bytes as one string");
  AddList(command, "--fetch", flags.fetches, "NAME[=FILE]",
          "An output, to print or to write as .npy, .csv, .tsv or .json (default: all)");
  AddList(command, "--init", flags.inits, "NODE", "A node to run once, first");
  AddList(command, "--target", flags.targets, "NODE", "A node to run for its effect");
  command.add_option("--steps", flags.steps, "How many times to run (default: 1)")
      ->check(CLI::Range(int64_t{1}, std::numeric_limits<int64_t>::max()))
      ->option_text("N");
  AddList(command, "--expect", flags.expectations, "[NAME=]FILE",
          "Fail unless this output matches the file");
  command.add_option("--rtol", flags.rtol, "Relative tolerance of --expect (default: 1e-4)")
      ->check(CLI::NonNegativeNumber)
      ->option_text("R");
  command.add_option("--atol", flags.atol, "Absolute tolerance of --expect (default: 1e-5)")
      ->check(CLI::NonNegativeNumber)
      ->option_text("A");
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
  static const std::map<std::string, Reclaim> kModes = {
      {"background", Reclaim::kBackground}, {"inline", Reclaim::kInline}, {"off", Reclaim::kOff}};
  command
      .add_option_function<std::string>(
          "--reclaim",
          [&flags](const std::string& mode) { flags.runtime.reclaim = kModes.at(mode); },
          "Who gives idle memory back: background (default), inline or off")
      ->check(CLI::IsMember(kModes))
      ->option_text("MODE");
  command.add_flag("--no-optimize", flags.no_optimize, "Run each op as the model states it");
  command.add_flag("--profile", flags.profile, "Print the time of each step");
  command.add_option("--trace", flags.trace, "Write a Chrome trace, for Perfetto")
      ->option_text("FILE");
}

void AddCommands(CLI::App& app, Flags& flags) {
  CLI::App& run = *app.add_subcommand("run", "Run a model, and print or save its outputs");
  AddRunFlags(run, flags);
  run.callback([&flags] { Run(flags); });
  run.footer(R"(Examples:
  runnel run model --feed images.npy
  runnel run model.pb --feed x=data.csv --feed keep_prob=1 --fetch scores=scores.npy
  runnel run model --feed 'x=[[1,2,3]]' --expect y=y.npy --rtol 1e-3

NAME is a key of the signature, node:index, or node for output 0. It may be left out where the
model has one input or one output.)");

  CLI::App& inspect = *app.add_subcommand("inspect", "Show a model's inputs, outputs and ops");
  AddModelFlags(inspect, flags);
  inspect.add_flag("--json", flags.json, "Print JSON");
  inspect.callback([&flags] { Inspect(flags); });
  inspect.footer(R"(Examples:
  runnel inspect model
  runnel inspect model.pb --json)");

  CLI::App& bench = *app.add_subcommand("bench", "Measure a model's latency, load time and memory");
  AddRunFlags(bench, flags);
  AddSeconds(bench, "--seconds", flags.seconds, "How long to measure (default: 3)");
  bench.add_option("--callers", flags.callers, "Threads that call the model at once (default: 1)")
      ->check(CLI::Range(1, kMaxThreads))
      ->option_text("N");
  AddSeconds(bench, "--idle", flags.idle_seconds,
             "Wait this long at the end, and report memory again");
  bench.add_flag("--json", flags.json, "Print JSON");
  bench.callback([&flags] { Bench(flags); });
  bench.footer(R"(Examples:
  runnel bench model --threads 1 --profile
  runnel bench model.pb --feed x=x.npy --callers 8 --idle 2 --json

With no --feed, the inputs are made up, with 1 for each unknown size.)");

  CLI::App& ops = *app.add_subcommand("ops", "List the ops that this build runs");
  ops.callback([] {
    for (const std::string& op : SupportedOps()) std::cout << op << '\n';
  });
  ops.footer("Example:\n  runnel ops | grep Conv");
}

int Main(int argc, char** argv) {
  // `bazel run` starts a program in a folder of its own.
  if (const char* folder = std::getenv("BUILD_WORKING_DIRECTORY"))
    std::filesystem::current_path(folder);

  Flags flags;
  CLI::App app("Runs TensorFlow models on the CPU, without TensorFlow.", "runnel");
  app.get_formatter()->enable_footer_formatting(false);
  app.set_version_flag(
      "--version", "runnel " + std::string(Version()) + " (" + std::string(InstructionSet()) + ")",
      "Print the version, and the instruction set in use");
  app.require_subcommand(0, 1);
  AddCommands(app, flags);
  app.footer(R"(Examples:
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
}  // namespace runnel::cli

int main(int argc, char** argv) try {
  return runnel::cli::Main(argc, argv);
} catch (const std::bad_alloc&) {
  std::cerr << "runnel: out of memory\n";
  return runnel::cli::kFailure;
} catch (const std::exception& error) {
  std::cerr << "runnel: " << runnel::cli::Printable(error.what()) << '\n';
  return runnel::cli::kFailure;
}
