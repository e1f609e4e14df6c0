#ifndef RUNNEL_CLI_RANKING_H_
#define RUNNEL_CLI_RANKING_H_

#include <cstdint>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "tensor_io/top_classes.h"

namespace runnel::cli {

// What --top and --labels ask for.
class Ranking {
 public:
  // Reads the labels.
  explicit Ranking(const Flags& flags);

  // Whether an output of this type is to be ranked.
  bool Covers(DType dtype) const;

  // Errors name the output.
  io::TopClasses Top(const std::string& output, const Tensor& scores) const;

 private:
  int64_t count_;
  std::vector<std::string> labels_;
};

}  // namespace runnel::cli

#endif  // RUNNEL_CLI_RANKING_H_
