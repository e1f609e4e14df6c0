// Writes one function of TensorFlow's ops, for StableHLO's to be translated into.

#ifndef RUNNEL_RUNTIME_STABLEHLO_WRITER_H_
#define RUNNEL_RUNTIME_STABLEHLO_WRITER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/limits.h"
#include "formats/mlir/vhlo.h"
#include "runtime/import/model.h"

namespace runnel::internal::stablehlo {

using mlir::Refuse;
using Ints = std::vector<int64_t>;

// The name of a tensor in the function.
using Ref = std::string;
using Refs = std::vector<Ref>;

// A size or an index: a number, or else an int32 scalar.
struct Count {
  Count(int64_t known = 0) : number(known) {}  // NOLINT(google-explicit-constructor)
  explicit Count(Ref scalar) : tensor(std::move(scalar)) {}

  bool known() const { return tensor.empty(); }
  friend bool operator==(const Count&, const Count&) = default;

  int64_t number = 0;
  Ref tensor;
};
using Counts = std::vector<Count>;

// A value of StableHLO, which spells out every broadcast. The tensor that holds it may lack axes,
// or have more of size 1. So a bias stays a vector, and a reduction keeps its dimensions for the op
// that would put them back. That is how TensorFlow's own graphs look to the passes.
struct Operand {
  static constexpr int64_t kUnit = -1;

  int64_t rank() const { return std::ssize(sizes); }
  // Whether the tensor has all the elements.
  bool complete() const;

  Ref tensor;
  DType dtype = DType::kInvalid;
  Counts sizes;
  Ints axes;                    // The value's axis for each of the tensor's, or kUnit.
  std::optional<double> splat;  // If every element is this constant.
  Counts elements;              // Those of a few integers, if they may be known without a Run.
};
using Operands = std::vector<Operand>;

// 0 to count - 1, and those of them that are not in `axes`.
Ints Iota(int64_t count);
Ints Others(int64_t count, const Ints& axes);
bool Contains(const Ints& axes, int64_t axis);
void ExpectPermutation(const Ints& axes, int64_t rank);

template <class T>
std::vector<T> Pick(const std::vector<T>& items, const Ints& positions) {
  std::vector<T> picked;
  picked.reserve(positions.size());
  for (const int64_t position : positions) picked.push_back(items.at(position));
  return picked;
}

template <class T>
std::vector<T> operator+(std::vector<T> front, const std::vector<T>& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

class Writer {
 public:
  // The nodes that a model's modules may expand to. Most are sizes that no op turns out to need.
  static constexpr int64_t kMaxWork = int64_t{4} * kMaxNodes;

  // What the functions of one module share.
  struct Library {
    Model& model;
    std::string prefix;  // Of their names.
    int64_t work_left = kMaxWork;
    int functions = 0;
  };

  explicit Writer(Library& library) : library_(library) {}

  Library& library() const { return library_; }
  void Spend();

  Ref Argument();
  // Adds the function to the model, and returns an attribute that names it.
  Attr Finish(Refs results);

  // Each returns the node's first output.
  Ref Op(std::string_view op, Refs inputs, Attrs attrs = {});
  Ref Const(Value value);
  Ref Number(DType dtype, double number);
  Ref Cast(const Ref& x, DType dtype) { return Op("Cast", {x}, {{"DstT", dtype}}); }
  Ref Reshape(const Ref& x, const Counts& sizes) { return Op("Reshape", {x, Vector(sizes)}); }
  Ref Transpose(const Ref& x, const Ints& permutation);
  Ref Gather(const Ref& x, const Ref& indices, int64_t axis) {
    return Op("GatherV2", {x, indices, Scalar(axis)});
  }
  Ref Range(const Count& count) { return Op("Range", {Scalar(0), Scalar(count), Scalar(1)}); }
  static Ref Output(const Ref& node, size_t index) { return absl::StrCat(node, "::", index); }

  // ---- Counts, and int32 tensors of them

  Ref Scalar(const Count& count);
  Ref Vector(const Counts& counts);
  Ref Vector(const Ints& numbers) { return Vector(Counts(numbers.begin(), numbers.end())); }
  Count SizeOf(const Ref& x, int64_t axis);
  Count Add(const Count& a, const Count& b);
  Count Subtract(const Count& a, const Count& b) { return Add(a, Multiply(b, -1)); }
  Count Multiply(const Count& a, const Count& b);
  Count Divide(const Count& a, const Count& b);  // Rounds down.
  Count Larger(const Count& a, const Count& b);
  Count Product(const Counts& counts);
  // The elements of an operand of integers.
  Counts ElementsOf(const Operand& x);

  // ---- Operands

  // One that `x` holds as it is.
  static Operand Whole(Ref x, DType dtype, Counts sizes);
  Operand Whole(const Ref& x, const mlir::Type& type);
  // The same, for a tensor whose sizes the passes could not work out.
  Operand Checked(const Ref& x, const mlir::Type& type);

  // A tensor that broadcasts against one whose axes are `layout`.
  Ref Arrange(const Operand& x, const Ints& layout);
  // All the elements, with the axes in `order`.
  Ref Full(const Operand& x, const Ints& order);
  Ref Full(const Operand& x) { return Full(x, Iota(x.rank())); }

 private:
  Library& library_;
  ModelFunction function_;
};

}  // namespace runnel::internal::stablehlo

#endif  // RUNNEL_RUNTIME_STABLEHLO_WRITER_H_
