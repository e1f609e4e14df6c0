#include "cli/result_layout.h"

#include <algorithm>
#include <utility>

#include "batch/dataset.h"
#include "cli/inputs.h"
#include "tensor_io/refusal.h"
#include "tensor_io/tensor_file.h"

namespace runnel::cli {
namespace {

bool IsArray(const std::string& file) { return file.ends_with(".npy"); }

}  // namespace

ResultLayout::ResultLayout(const Flags& flags, const Session& session)
    : ranking_(flags), keep_(flags.keep) {
  const auto has_images = [](auto& word) { return batch::HoldsImages(NameAndValue(word).second); };
  if (keep_.empty() && std::ranges::any_of(flags.data, has_images))
    keep_.emplace_back(batch::kImageColumn);
  width_ = keep_.size();
  for (const std::string& word :
       flags.fetches.empty() ? std::vector<std::string>(1) : flags.fetches) {
    if (const size_t equals = word.find('='); equals != std::string::npos) {
      Add(word.substr(0, equals), word.substr(equals + 1), session);
    } else if (word.empty() || word.ends_with(".jsonl") || io::HasTensorExtension(word)) {
      for (const TensorInfo& output : session.signature().outputs) Add(output.name, word, session);
    } else {
      Add(word, "", session);
    }
  }
  if (!flags.keep.empty() &&
      std::ranges::all_of(files_, [](const auto& file) { return IsArray(file.first); })) {
    io::Refuse("a .npy file has no room for what --keep names; write .csv, .tsv or .jsonl");
  }
}

void ResultLayout::Add(const std::string& name, const std::string& file, const Session& session) {
  const auto [entry, is_new] = files_.try_emplace(file);
  std::vector<batch::ResultFile::Column>& columns = entry->second;
  for (size_t i = 0; is_new && !IsArray(file) && i < keep_.size(); ++i)
    columns.push_back({keep_[i], i});
  fetches_.push_back(name);
  ranked_.push_back(!IsArray(file) && ranking_.Covers(session.Describe(name).dtype));
  for (const std::string& heading :
       ranked_.back() ? std::vector{name + ".class", name + ".score"} : std::vector{name}) {
    if (!IsArray(file) && std::ranges::count(keep_, heading) > 0)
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
