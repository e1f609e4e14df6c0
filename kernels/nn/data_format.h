// Kernels see channels-last tensors only. An op on channels-first ones is put between Transposes.

#ifndef RUNNEL_KERNELS_NN_DATA_FORMAT_H_
#define RUNNEL_KERNELS_NN_DATA_FORMAT_H_

#include <initializer_list>
#include <string_view>

#include "kernels/op.h"

namespace runnel::internal {

// Reads the attribute "data_format".
absl::StatusOr<bool> IsChannelsFirst(OpBuilder& op);

// What an input or an output of a window op is, and so how it depends on the format.
enum class Role {
  kImage,
  kPerDimension,  // A vector with an element for each dimension of an image.
  kOther,
};

// Expands a channels-first window op into the same op on channels-last images. `lists` names its
// attributes with an element for each dimension; the padding is always carried over.
absl::StatusOr<Kernel> ViaChannelsLast(OpBuilder& op, std::initializer_list<Role> inputs,
                                       std::initializer_list<std::string_view> lists,
                                       Role output = Role::kImage);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_NN_DATA_FORMAT_H_
