#ifndef RUNNEL_CLI_RESULT_LAYOUT_H_
#define RUNNEL_CLI_RESULT_LAYOUT_H_

#include <map>
#include <string>
#include <vector>

#include "batch/results.h"
#include "cli/commands.h"
#include "cli/ranking.h"

namespace runnel::cli {

// What `score` writes, and where, by --fetch, --keep, --top and --labels. The kept columns come
// first in each file that is not an array. A ranked output becomes NAME.class and NAME.score.
class ResultLayout {
 public:
  ResultLayout(const Flags& flags, const Session& session);

  const std::vector<std::string>& fetches() const { return fetches_; }

  // With no --keep, the paths of images are kept.
  const std::vector<std::string>& keep() const { return keep_; }

  // The columns of each file, as places in a Row(). An empty path is standard output.
  const std::map<std::string, std::vector<batch::ResultFile::Column>>& files() const {
    return files_;
  }

  // All that is written for a sample, from what it has for keep() and for fetches().
  batch::Sample Row(batch::Sample kept, const batch::Sample& fetched) const;

 private:
  void Add(const std::string& name, const std::string& file, const Session& session);

  Ranking ranking_;
  std::vector<std::string> keep_;
  std::vector<std::string> fetches_;
  std::vector<bool> ranked_;  // For each fetch.
  std::map<std::string, std::vector<batch::ResultFile::Column>> files_;
  size_t width_ = 0;  // Of a Row().
};

}  // namespace runnel::cli

#endif  // RUNNEL_CLI_RESULT_LAYOUT_H_
