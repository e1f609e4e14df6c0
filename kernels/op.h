// The op contract. An op is one function, which sees concrete input shapes, validates them,
// declares its outputs and returns a Kernel. It is the shape inference too, and constant folding
// runs through it. It may be called many times for one node, so it has no effects of its own.
//
//   absl::StatusOr<Kernel> L2Loss(OpBuilder& op) {
//     op.Output(0, {});
//     return Dispatch(kFloats, op.dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
//       return [size = op.shape(0).size()](const Call& call) { ... };
//     });
//   }
//   constexpr OpDef kOps[] = {{"L2Loss", "t: T -> output: T; T: float", L2Loss, kWidenHalves}};

#ifndef RUNNEL_KERNELS_OP_H_
#define RUNNEL_KERNELS_OP_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/dtype.h"           // IWYU pragma: export
#include "core/shape.h"           // IWYU pragma: export
#include "core/status.h"          // IWYU pragma: export
#include "core/value.h"           // IWYU pragma: export
#include "kernels/attr.h"         // IWYU pragma: export
#include "kernels/call.h"         // IWYU pragma: export
#include "kernels/expansion.h"    // IWYU pragma: export
#include "kernels/tensor_type.h"  // IWYU pragma: export

namespace runnel::internal {

struct Environment;
class Graph;
class OpBuilder;
class OpSignature;

enum OpFlags : uint32_t {
  // float16 and bfloat16 inputs reach the function as float32, and its results are rounded back.
  kWidenHalves = 1 << 0,
  // Likewise 8- and 16-bit integers as int32, where wrapping the result is the op's definition.
  kWidenSmallIntegers = 1 << 1,
  // The result depends on more than the inputs. Such ops are never folded, and keep their order.
  kReadsState = 1 << 2,
  // As kReadsState, and the op runs even if its outputs are unused.
  kHasEffect = 1 << 3,
  // An op on a reference variable: output 0 is the variable, and is read where a value is needed.
  kRefOutput = 1 << 4,
  // The function is also called with inputs whose shapes are unknown; see OpBuilder::type().
  kAnyShape = 1 << 5,
  // A string input names a file to read. The host allows that file by feeding its path.
  kReadsFile = 1 << 6,
  // Input 1 may be a constant in any Storage. Every other input of every op is plain.
  kPacksWeights = 1 << 7,
  // The two inputs may change places, unless they are strings.
  kCommutative = 1 << 8,
  // A row of kernels/simd/functions.h, so on float32 it has a vector form and can be fused.
  kVectorized = 1 << 9,
  // The function is also called with labels in its inputs' shapes (TensorType::partial), in case it
  // can Expand() without knowing those sizes. Before anything else it calls ExpectSizes().
  kAnySizes = 1 << 10,
  // The kernel takes input 0 over and changes it in place, so a loop should let go of that tensor.
  kUpdatesInput = 1 << 11,
};

// A row of an op table.
struct OpDef {
  std::string_view name;
  std::string_view signature;  // See kernels/signature.h.
  absl::StatusOr<Kernel> (*prepare)(OpBuilder&) = nullptr;
  uint32_t flags = 0;
};

using OpTable = std::span<const OpDef>;

// What an op's function declared.
struct Preparation {
  struct Output {
    enum Kind { kUndeclared, kFresh, kAlias, kKnown, kSupplied };

    Kind kind = kUndeclared;
    TensorType type;
    uint64_t may_overwrite = 0;                  // kFresh: a bit for each input.
    int input = 0;                               // kAlias.
    int64_t byte_offset = 0;                     // kAlias.
    Value value;                                 // kKnown.
    std::vector<std::pair<int, int64_t>> parts;  // kFresh: inputs, and their byte offsets in it.
  };

  Kernel kernel;
  std::vector<Output> outputs;
  int64_t scratch_bytes = 0;
  std::optional<double> nanoseconds;
  bool splits = false;
  double flops = 0;
  DType narrowed = DType::kInvalid;
  size_t held_bytes = 0;
  std::vector<int> values_read;  // The inputs whose elements the function asked for.
  std::vector<Value> weights;    // From the weight cache.

  // If set, there is nothing else.
  std::optional<Expansion> expansion;
  std::vector<Expansion::Ref> expansion_outputs;
};

// One input, as the planner knows it.
struct OpInput {
  const TensorType* type = nullptr;
  const Value* value = nullptr;  // Its elements, if they exist yet.
  bool constant = false;         // They are the same in every Run.
};

// A bit for OpBuilder::Output().
constexpr uint64_t MayOverwrite(int input) { return input < 64 ? uint64_t{1} << input : 0; }

// What an op's function works with. The op's signature has been checked, so the number and types of
// the inputs and the kinds of the attributes are right. Nothing else has been.
class OpBuilder {
 public:
  struct Request {
    const OpDef* def = nullptr;
    const OpSignature* signature = nullptr;
    const Attrs* attrs = nullptr;
    std::string_view node_name;
    std::span<const OpInput> inputs;
    std::span<const DType> outputs;
    std::span<const std::shared_ptr<Graph>> bodies;  // For the executor's own ops.
    Environment* environment = nullptr;
    bool shapes_only = false;
    bool fleeting = false;  // These shapes may not come again, so generate no code for them.
  };

  // Calls the op's function. If it needs the elements of an input that has none yet, the result is
  // an error for which NeedsValue() holds.
  static absl::StatusOr<Preparation> Prepare(const Request& request);
  static bool NeedsValue(const absl::Status& status) { return absl::IsUnavailable(status); }

  const Request& request() const { return request_; }
  std::string_view op_name() const { return request_.def->name; }
  std::string_view node_name() const { return request_.node_name; }
  Environment& environment() const { return *request_.environment; }
  int threads() const;

  // ---- Inputs

  int input_count() const { return static_cast<int>(request_.inputs.size()); }
  const TensorType& type(int i) const { return *request_.inputs[i].type; }
  DType dtype(int i) const { return type(i).dtype; }
  const Shape& shape(int i) const { return *type(i).shape; }

  // Each fails, naming the input as `name`, unless it has that rank.
  absl::Status ExpectRank(int i, std::string_view name, int rank) const;
  absl::Status ExpectMinRank(int i, std::string_view name, int rank) const;

  // Fails, as if a value were needed, if any input's shape has a label. See kAnySizes.
  absl::Status ExpectSizes() const;

  // The elements of an input that decides an output's shape. If they are known only during a Run,
  // each fails; pass the error on, and the function is called again then, and whenever they
  // change. So read in the kernel whatever does not decide a shape. A kernel keeps no ValueOf().
  absl::StatusOr<Value> ValueOf(int i);
  absl::StatusOr<Dims> IntsOf(int i);    // Of an int32 or int64 input of any rank.
  absl::StatusOr<int64_t> IntOf(int i);  // Of one with a single element.
  absl::StatusOr<Shape> ShapeOf(int i);  // Of a vector of sizes, which may be negative.

  // The input if it is the same in every Run, else null. A kernel may keep a copy of the Value.
  const Value* constant(int i) const {
    return request_.inputs[i].constant ? request_.inputs[i].value : nullptr;
  }

  // ---- Attributes, which the signature declares

  const Attr& attr(std::string_view name) const;
  int64_t Int(std::string_view name) { return attr(name).AsInt(); }
  bool Bool(std::string_view name) { return attr(name).AsBool(); }
  DType Type(std::string_view name) { return attr(name).AsType(); }
  float Float(std::string_view name) { return attr(name).AsFloat(); }
  const std::string& String(std::string_view name) { return attr(name).AsString(); }
  const std::vector<int64_t>& Ints(std::string_view name) { return attr(name).AsInts(); }

  // ---- Outputs. Declare each once. Its dtype comes from the signature.

  int output_count() const { return static_cast<int>(request_.outputs.size()); }
  DType output_dtype(int i) const { return request_.outputs[i]; }

  // The kernel fills call.out(i). It may be given the memory of an input in `may_overwrite` with
  // the same size in bytes. A shape that fails CheckShape() fails the op once its function has
  // returned, so check first if the function sizes anything by it. A stateless kernel whose
  // outputs are all like this and all empty is not run.
  void Output(int i, Shape shape, uint64_t may_overwrite = 0);

  // Output `i` holds all of `input` from its own element `first` on. So that input may be computed
  // right there, and then the kernel finds nothing to copy.
  void Contains(int i, int input, int64_t first);

  // The output is the memory of `input` from element `first` of that input on. No copy is made.
  void Alias(int i, int input, Shape shape, int64_t first = 0);

  // The output is known already.
  void Known(int i, Value value);

  // The shape comes out of the computation. The kernel calls Allocate() or Set().
  void Dynamic(int i) { Supplied(i, {output_dtype(i)}); }

  // The kernel calls Set() with a Value that fits `type`.
  void Supplied(int i, TensorType type);

  // Instead of all the above: the outputs are these tensors of `expansion`. Return the result.
  Kernel Expand(Expansion expansion, std::vector<Expansion::Ref> outputs);

  // ---- The kernel

  // Whether the kernel will be thrown away. Test it before costly set-up, and return Kernel().
  bool shapes_only() const { return request_.shapes_only; }

  void Scratch(int64_t bytes) { result_.scratch_bytes = bytes; }

  // The kernel's rough time on one core, if it is far from a nanosecond for each element read or
  // written, and whether it spreads that over the threads itself. The scheduler forks by these.
  void Cost(double nanoseconds) { result_.nanoseconds = nanoseconds; }
  void ParallelCost(double nanoseconds) {
    Cost(nanoseconds);
    result_.splits = true;
  }
  void Flops(double count) { result_.flops = count; }  // For the profiler.
  // Likewise: the type that it multiplies in, if that is narrower than its outputs'.
  void Narrowed(DType dtype) { result_.narrowed = dtype; }
  // Memory of the kernel's own beyond a few hundred bytes, which counts against the Plan cache.
  void Holds(size_t bytes) { result_.held_bytes += bytes; }

  // See WeightCache::FindOrPack().
  absl::StatusOr<Value> Pack(std::initializer_list<const Value*> sources, std::string layout,
                             absl::FunctionRef<absl::StatusOr<Value>()> pack);

 private:
  explicit OpBuilder(const Request& request);

  Preparation::Output& Declare(int i, Preparation::Output::Kind kind, TensorType type);
  bool ExpandWidened();

  const Request& request_;
  Preparation result_;
  absl::Status status_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_OP_H_
