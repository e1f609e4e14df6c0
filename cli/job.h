#ifndef RUNNEL_CLI_JOB_H_
#define RUNNEL_CLI_JOB_H_

#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/ranking.h"
#include "runnel/profile.h"
#include "runnel/runnel.h"

namespace runnel::cli {

// With its --init nodes run, and then --restore done.
Session LoadSession(const Flags& flags);
Session LoadSession(const Flags& flags, const Runtime& runtime);

RunOptions OptionsOf(const Flags& flags);

// What `run`, `bench` and `inspect --plan` share: the call that the flags describe, and what
// becomes of its results.
class Job {
 public:
  // Reads the feeds and the expected outputs. `flags` outlive the Job.
  Job(const Flags& flags, Session session);

  // Also feeds InventedFeeds(), and returns them.
  Session::Feeds InventFeeds();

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
  Ranking ranking_;
  RunOptions options_;
  Profile profile_;
};

}  // namespace runnel::cli

#endif  // RUNNEL_CLI_JOB_H_
