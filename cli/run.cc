#include <vector>

#include "cli/commands.h"
#include "cli/job.h"

namespace runnel::cli {

void Run(const Flags& flags) {
  Job job(flags, LoadSession(flags));
  const Callable call = job.Prepare();
  const RunOptions options = job.Recording();
  std::vector<Tensor> outputs;
  for (int64_t step = 0; step < flags.steps; ++step) call.Run(job.inputs(), outputs, options);
  job.Print(outputs);
  job.Finish(outputs);
}

}  // namespace runnel::cli
