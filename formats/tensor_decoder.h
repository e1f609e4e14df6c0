// Types, shapes and constants, from their messages.

#ifndef RUNNEL_FORMATS_TENSOR_DECODER_H_
#define RUNNEL_FORMATS_TENSOR_DECODER_H_

#include <cstdint>

#include "core/value.h"
#include "proto/tensor.pb.h"

namespace runnel::internal {

// A reference type becomes its base type. The result may be no type that Runnel knows.
DType DecodeType(int number);

PartialShape DecodeShape(const proto::TensorShapeProto& shape);

// Decodes the constants of one model.
class TensorDecoder {
 public:
  // The budget is how many bytes may come from repeating last elements, which cost the file
  // nothing.
  explicit TensorDecoder(int64_t padding_budget = int64_t{256} << 20)
      : padding_budget_(padding_budget) {}

  // Takes over the bytes of `tensor` where it can.
  absl::StatusOr<Value> Decode(proto::TensorProto& tensor);

  // Whether `tensor` is a large one that repeats a single element, and so is better left to a Fill.
  static bool IsLargeFill(const proto::TensorProto& tensor);

 private:
  int64_t padding_budget_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_FORMATS_TENSOR_DECODER_H_
