#include "cli/result_layout.h"

#include <algorithm>
#include <utility>

#include "batch/dataset.h"
#include "cli/inputs.h"
#include "tensor_io/files.h"
#include "tensor_io/refusal.h"

namespace runnel::cli {

using batch::ResultFile;

ResultLayout::ResultLayout(const Flags& flags, const Session& session)
    : ranking_(flags), keep_(flags.keep) {
  const auto has_images = [](auto& word) { return batch::HoldsImages(NameAndValue(word).second); };
  if (keep_.empty() && std::ranges::any_of(flags.data, has_images))
    keep_.emplace_back(batch::kImageColumn);
  width_ = keep_.size();
  for (const std::string& word :
       flags.fetches.empty() ? std::vector<std::string>(1) : flags.fetches) {
    Fetch fetch = ParseFetch(word);
    for (const auto& [file, columns] : files_) {
      if (io::SamePlace(file, fetch.file)) fetch.file = file;
    }
    if (!fetch.name.empty()) {
      Add(fetch.name, fetch.file, session);
    } else {
      for (const TensorInfo& output : session.signature().outputs)
        Add(output.name, fetch.file, session);
    }
  }
  for (const auto& [file, columns] : files_) ResultFile::Check(file, columns);
  if (!flags.keep.empty() && std::ranges::all_of(files_, [](const auto& file) {
        return ResultFile::IsArray(file.first);
      })) {
    io::Refuse("a .npy file has no room for what --keep names; write .csv, .tsv or .jsonl");
  }
}

void ResultLayout::Add(const std::string& name, const std::string& file, const Session& session) {
  const bool array = ResultFile::IsArray(file);
  const auto [entry, is_new] = files_.try_emplace(file);
  std::vector<ResultFile::Column>& columns = entry->second;
  for (size_t i = 0; is_new && !array && i < keep_.size(); ++i) columns.push_back({keep_[i], i});
  fetches_.push_back(name);
  ranked_.push_back(!array && ranking_.Covers(session.Describe(name).dtype));
  for (const std::string& heading :
       ranked_.back() ? std::vector{name + ".class", name + ".score"} : std::vector{name}) {
    if (!array && std::ranges::count(keep_, heading) > 0)
      io::Refuse("\"", heading, "\" is both a kept column and an output; rename the column");
    columns.push_back({heading, width_++});
  }
}

batch::Sample ResultLayout::Row(batch::Sample kept, const batch::Sample& fetched) const {
  batch::Sample row = std::move(kept);
  row.reserve(width_);
  for (size_t i = 0; i < fetched.size(); ++i) {
    if (ranked_[i]) {
      const auto [classes, scores] = ranking_.Top(fetches_[i], fetched[i]);
      row.insert(row.end(), {classes, scores});
    } else {
      row.push_back(fetched[i]);
    }
  }
  return row;
}

}  // namespace runnel::cli
