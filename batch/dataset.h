#ifndef RUNNEL_BATCH_DATASET_H_
#define RUNNEL_BATCH_DATASET_H_

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "batch/source.h"

namespace runnel::batch {

// Samples for a model's inputs, from files that hold the same number each. Thread-safe.
class Dataset {
 public:
  // Adds a .npy, JSON Lines or delimited file, or images. At most one request has columns to keep.
  void Add(const std::filesystem::path& path, const Request& request);

  const std::vector<TensorInfo>& inputs() const { return inputs_; }
  int64_t size() const { return sources_.empty() ? 0 : sources_[0]->size(); }

  // Whether the inputs' shapes leave samples free to differ in size.
  bool ragged() const;

  // Whether samples may share a batch. Zeros around an image would change its result.
  bool batchable() const { return !(images_ && ragged()); }

  // In shapes that the inputs take. An error starts with Where().
  Sample Read(int64_t sample) const;

  // Its cells in the columns that were asked to be kept. An error starts with Where().
  Sample Kept(int64_t sample) const;

  std::string Where(int64_t sample) const;

 private:
  std::vector<TensorInfo> inputs_;
  std::vector<std::unique_ptr<Source>> sources_;
  const Source* keeper_ = nullptr;
  bool images_ = false;
};

// Whether Dataset::Add() takes `path` for images.
bool HoldsImages(const std::filesystem::path& path);

// How many elements it has.
double CostOf(const Sample& sample);

// The samples at `chosen` as one tensor for each input, padded with zeros or empty strings.
std::vector<Tensor> Stack(std::span<const Sample> samples, std::span<const int64_t> chosen);

// One entry of the first dimension, which shares the elements.
Tensor RowOf(const Tensor& tensor, int64_t row);

}  // namespace runnel::batch

#endif  // RUNNEL_BATCH_DATASET_H_
