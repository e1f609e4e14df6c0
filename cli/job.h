#ifndef RUNNEL_CLI_JOB_H_
#define RUNNEL_CLI_JOB_H_

#include <string>
#include <vector>

#include "batch/task.h"
#include "cli/commands.h"
#include "runnel/profile.h"
#include "runnel/runnel.h"

namespace runnel::cli {

// With its --init nodes run, and then --restore done.
Session LoadSession(const Flags& flags);
Session LoadSession(const Flags& flags, const Runtime& runtime);

RunOptions OptionsOf(const Flags& flags);

// The tensors of --feed. They are read once, since a file may be a pipe.
Session::Feeds ReadFeeds(const Flags& flags, const Session& session);

// Made-up values for each of the signature's inputs, with 1 for any unknown size.
Session::Feeds InventedFeeds(const Session& session);

// Adds the files of --data. One with no name before it gives whatever inputs the call still lacks.
void AddData(const Flags& flags, batch::Task& task, const std::vector<std::string>& fetches,
             const std::vector<std::string>& targets);

// "NAME=VALUE", or else just a value, which may be a file with "=" in its name.
std::pair<std::string, std::string> NameAndValue(const std::string& word);

// What `run`, `bench` and `inspect --plan` share: the call that the flags describe, and what
// becomes of its results.
class Job {
 public:
  // Reads the feeds and the expected outputs. `flags` outlive the Job.
  Job(const Flags& flags, Session session);

  // If nothing is fed, feeds InventedFeeds().
  void InventFeeds();

  Callable Prepare() const;

  const std::vector<Tensor>& inputs() const { return inputs_; }

  // For Runs. The second also records them, if --profile or --trace asks for that.
  const RunOptions& options() const { return options_; }
  RunOptions Recording();

  // Prints the outputs that have no file and no expected value.
  void Print(const std::vector<Tensor>& outputs) const;

  // Writes the outputs' files, the variables and the profile. Then throws if an output is not as
  // expected.
  void Finish(const std::vector<Tensor>& outputs) const;

 private:
  struct Output {
    std::string name;
    std::string file = {};
    std::string expected_file = {};
    Tensor expected = {};
  };

  void AddFetch(const std::string& word);
  void AddExpectation(const std::string& word);

  const Flags& flags_;
  Session session_;
  std::vector<std::string> input_names_;
  std::vector<Tensor> inputs_;
  std::vector<Output> outputs_;
  RunOptions options_;
  Profile profile_;
};

}  // namespace runnel::cli

#endif  // RUNNEL_CLI_JOB_H_
