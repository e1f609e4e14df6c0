// The model's inputs, as --feed, --shape and --data give them.

#ifndef RUNNEL_CLI_INPUTS_H_
#define RUNNEL_CLI_INPUTS_H_

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "batch/task.h"
#include "cli/commands.h"
#include "runnel/runnel.h"

namespace runnel::cli {

// "NAME=VALUE", or else just a value, which may be a file with "=" in its name.
std::pair<std::string, std::string> NameAndValue(const std::string& word);

// A word of --fetch: "NAME=FILE", a file for the signature's outputs, or a name to print.
struct Fetch {
  std::string name;
  std::string file;
};
Fetch ParseFetch(const std::string& word);

// The name of the only one of `tensors`, which are of this `kind`, for a `word` that has none.
std::string OnlyName(const std::vector<TensorInfo>& tensors, std::string_view kind,
                     std::string_view word);

// The tensors of --feed. One with no name before it gives whatever inputs the call still lacks.
// They are read once, since a file may be a pipe.
Session::Feeds ReadFeeds(const Flags& flags, const Session& session);

// Made-up values for the inputs that --shape names. With no --feed, also for the signature's other
// inputs, with 1 for any unknown size.
Session::Feeds InventedFeeds(const Flags& flags, const Session& session);

// Adds the files of --data. One with no name before it gives whatever inputs the call still lacks.
// The columns to `keep` are those of that file, or else of the first that can have them.
void AddData(const Flags& flags, batch::Task& task, const std::vector<std::string>& fetches,
             const std::vector<std::string>& targets, const std::vector<std::string>& keep = {});

}  // namespace runnel::cli

#endif  // RUNNEL_CLI_INPUTS_H_
