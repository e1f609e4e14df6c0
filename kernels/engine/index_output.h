#ifndef RUNNEL_KERNELS_ENGINE_INDEX_OUTPUT_H_
#define RUNNEL_KERNELS_ENGINE_INDEX_OUTPUT_H_

#include <cstdint>

#include "core/dtype.h"

namespace runnel::internal {

// The writing counterpart of Indices: the elements of an int16, int32 or int64 output.
class IndexOutput {
 public:
  IndexOutput(DType dtype, void* data) : dtype_(dtype), data_(data) {}

  void Set(int64_t i, int64_t value) const {
    if (dtype_ == DType::kInt32) {
      static_cast<int32_t*>(data_)[i] = static_cast<int32_t>(value);
    } else if (dtype_ == DType::kInt64) {
      static_cast<int64_t*>(data_)[i] = value;
    } else {
      static_cast<int16_t*>(data_)[i] = static_cast<int16_t>(value);
    }
  }

 private:
  DType dtype_;
  void* data_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_ENGINE_INDEX_OUTPUT_H_
