#ifndef RUNNEL_TESTS_CLI_SHELL_H_
#define RUNNEL_TESTS_CLI_SHELL_H_

#include <sys/wait.h>

#include <cstdlib>
#include <string>

#include "runnel/testing.h"
#include "tests/fixtures/scratch.h"

namespace runnel::testing {

// Expects `command` to exit with `status`. Returns its standard output if that is 0, and else its
// standard error.
inline std::string Shell(const std::string& command, int status = 0) {
  const std::string out = ScratchPath("stdout");
  const std::string errors = ScratchPath("stderr");
  // NOLINTNEXTLINE(bugprone-command-processor)
  const int result = std::system((command + " >" + out + " 2>" + errors).c_str());
  EXPECT_EQ(WIFEXITED(result) ? WEXITSTATUS(result) : -1, status) << command << '\n'
                                                                  << Contents(errors);
  return Contents(status == 0 ? out : errors);
}

inline std::string Runnel(const std::string& arguments, int status = 0) {
  return Shell("./runnel " + arguments, status);
}

inline std::string Saved(const Graph& graph) {
  return " " + ScratchFile("model.pbtxt", graph.Text()).string() + " ";
}

}  // namespace runnel::testing

#endif  // RUNNEL_TESTS_CLI_SHELL_H_
