// A classifier's scores as its likeliest classes.

#ifndef RUNNEL_TENSOR_IO_TOP_CLASSES_H_
#define RUNNEL_TENSOR_IO_TOP_CLASSES_H_

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "runnel/tensor.h"

namespace runnel::io {

// Both are shaped as the scores, but for the last dimension, where the highest comes first.
struct TopClasses {
  Tensor classes;  // Their labels, or else their numbers as int64.
  Tensor scores;
};

// The `count` highest of each row of `scores`, or all if it has fewer. Of equal scores the first
// wins, and NaN loses. `labels` are empty, or one for each class.
TopClasses Top(const Tensor& scores, int64_t count, std::span<const std::string> labels);

// A line for each class, under its row's index if there are several rows.
std::string TopText(const TopClasses& top);

// One a line. Errors name the path.
std::vector<std::string> ReadLabels(const std::filesystem::path& path, const std::string& encoding);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_TOP_CLASSES_H_
