#ifndef RUNNEL_KERNELS_SIGNATURE_H_
#define RUNNEL_KERNELS_SIGNATURE_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/attr.h"

namespace runnel::internal {

// The inputs, outputs and attributes of an op, parsed from its row in an op table:
//
//   "split_dim: int32, value: T -> output: num_split * T; num_split: i"
//   "x: T -> y: out_type; T: float|int, out_type: index = int32, axes: list(i) = [0 1]"
//
// Inputs and outputs are `name: type`, or `name: count * type` where `count` is an integer
// attribute. Output names are TensorFlow's, since function bodies use them. A type is a set of
// dtypes or a type variable. A set is dtype names ("float32", "string", "resource") and these,
// joined by "|":
//
//   float    float16, bfloat16, float32, float64      index    int32, int64
//   int      the eight integer types                  complex  complex64, complex128
//   real     float|int                                number   real|complex
//   any      every type                               quantized  the five q-types
//
// A type variable is bound by the inputs that use it, whatever the file says, or else by the
// attribute of its name. Declare it among the attributes to restrict it or to give it a default.
// One declared as `list(type)` stands for any number of tensors.
//
// Other attributes are `name: kind` or `name: kind = default`. Kinds are i (integer), f (float), b
// (bool), s (string), shape, tensor and func, and list(i), list(f), list(s), list(shape),
// list(func) and list(type). Defaults look like -1, 0.5, true, 'NHWC', '', [1 1 1 1], [] and, for
// an unknown shape, ?. A node's other attributes are ignored.
//
// What only a pass can give a node is an attribute `name: native(Type)`, whose default may be null
// (see NativeType), and a last input `name: type if attribute`, which a node may have only once
// that native attribute is set.
class OpSignature {
 public:
  static absl::StatusOr<OpSignature> Parse(std::string_view text);

  // Checks a node's attributes and input types, and returns its output types.
  absl::StatusOr<std::vector<DType>> Bind(const Attrs& attrs, std::span<const DType> inputs) const;

  // The position among a node's outputs of element `index` of the output called `name`.
  absl::StatusOr<int> OutputIndex(const Attrs& attrs, std::string_view name, int index) const;

  // How many tensors the output called `name` has.
  absl::StatusOr<int> OutputLength(const Attrs& attrs, std::string_view name) const;

  // The kind of item in the list attribute `name`, or kNone if there is no such list.
  Attr::Kind ListKind(std::string_view name) const;

  // The node's attribute, or else its default, or else null.
  const Attr* Find(const Attrs& attrs, std::string_view name) const;

  // The same, but throws std::logic_error instead of returning null.
  const Attr& Get(const Attrs& attrs, std::string_view name) const;

  // Whether the signature has an attribute of this name that is no type variable.
  bool HasOption(std::string_view name) const;

  // Whether input `index` of a node with no repeated inputs before it takes only a resource.
  bool TakesResource(int index) const;

 private:
  using TypeSet = uint32_t;  // A bit for each DType.

  struct Argument {
    std::string name;
    std::string count;      // The attribute that says how many tensors, if any.
    std::string variable;   // Empty if `types` is given in place.
    std::string condition;  // The attribute without which the input is absent, if any.
    TypeSet types = 0;
    bool type_list = false;

    bool repeated() const { return type_list || !count.empty(); }
  };

  struct AttrSpec {
    std::string name;
    Attr::Kind kind = Attr::Kind::kNone;
    bool is_list = false;
    TypeSet types = 0;
    std::string native_type;
    bool has_default = false;
    Attr fallback;
  };

  class Parser;
  class Binder;

  absl::StatusOr<int> Count(const Attrs& attrs, const Argument& argument) const;

  std::vector<Argument> inputs_;
  std::vector<Argument> outputs_;
  std::vector<AttrSpec> attrs_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_SIGNATURE_H_
