// Slices. Where only a slice's position changes between Runs, as x[i] in a loop, the kernel reads
// it, so that the shapes after it stay static.

#include <algorithm>
#include <bit>

#include "kernels/engine/rows.h"
#include "kernels/engine/strided_copy.h"

namespace runnel::internal {
namespace {

// A part of a tensor.
struct Region {
  // An axis whose start is element `element` of the input "begin", and is not in `layout`.
  struct Moving {
    int element;
    int64_t starts;  // How many are valid.
    int64_t stride;
    bool wraps;  // A negative start counts from the end.
  };

  Shape block;  // A size for each dimension of the tensor.
  Layout layout;
  Shape result;
  std::vector<Moving> moving;
};

absl::StatusOr<Kernel> ExtractRegion(OpBuilder& op, const Region& region) {
  if (region.moving.empty()) return Extract(op, 0, region.block, region.layout, region.result);
  op.Output(0, region.result);
  const StridedCopy copy(op.dtype(0), region.block, region.layout, {region.block.Strides()});
  op.ParallelCost(copy.nanoseconds());
  return [copy, moving = region.moving, elements = Rows(op.dtype(0))](const Call& call) {
    int64_t offset = 0;
    for (const Region::Moving& axis : moving) {
      const int64_t given = call.indices(1)[axis.element];
      const int64_t start = axis.wraps && given < 0 ? given + axis.starts : given;
      if (!InRange(start, axis.starts))
        return OutOfRange("begin", axis.element, given, axis.starts);
      offset += start * axis.stride;
    }
    copy.Run(call, elements.At(call.in(0), offset), call.out(0));
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> Slice(OpBuilder& op) {
  const Shape& shape = op.shape(0);
  if (op.shape(1) != Shape{shape.rank()} || op.shape(2) != op.shape(1)) {
    return Invalid("begin and size are ", op.shape(1), " and ", op.shape(2), " for an input of ",
                   shape);
  }
  ASSIGN_OR_RETURN(const Dims sizes, op.IntsOf(2));
  // A kernel with nothing to write does not run, so it could not check the position.
  const bool moves = op.constant(1) == nullptr &&
                     std::ranges::all_of(sizes, [](int64_t size) { return size > 0; });
  Dims begin(shape.rank(), 0);
  if (!moves) {
    ASSIGN_OR_RETURN(begin, op.IntsOf(1));
  }
  Region region{.layout = {shape.Strides()}};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t room = begin[axis] < 0 ? -1 : shape[axis] - begin[axis];
    const int64_t size = sizes[axis] == -1 ? room : sizes[axis];
    if (size < 0 || size > room) {
      return Invalid("a slice of size ", sizes[axis], " from ", begin[axis], " does not fit axis ",
                     axis, " of ", shape);
    }
    const int64_t stride = region.layout.strides[axis];
    region.block.Append(size);
    if (size != 0) region.layout.offset += begin[axis] * stride;
    if (moves) region.moving.push_back({axis, room - size + 1, stride, /*wraps=*/false});
  }
  region.result = region.block;
  return ExtractRegion(op, region);
}

// The subscript of x[...], as StridedSlice encodes it: three vectors, and a bit for each of their
// elements in five masks.
class Subscript {
 public:
  // The vectors are inputs 1 to 3. If `may_move`, single indices may be left to the kernel.
  static absl::StatusOr<Subscript> Read(OpBuilder& op, bool may_move) {
    RETURN_IF_ERROR(op.ExpectRank(1, "begin", 1));
    const int64_t length = op.shape(1)[0];
    if (op.shape(2) != op.shape(1) || op.shape(3) != op.shape(1) || length > kMaskBits) {
      return Invalid("begin, end and strides must have one size, up to ", kMaskBits, ", but are ",
                     op.shape(1), ", ", op.shape(2), " and ", op.shape(3));
    }
    const uint64_t all = (uint64_t{1} << length) - 1;
    const auto mask = [&](std::string_view name) {
      return static_cast<uint64_t>(op.Int(name)) & all;
    };
    Subscript s;
    s.ellipsis_ = mask("ellipsis_mask");
    if (std::popcount(s.ellipsis_) > 1) return Invalid("there is more than one ellipsis");
    s.new_axis_ = mask("new_axis_mask") & ~s.ellipsis_;
    const uint64_t on_axis = all & ~s.ellipsis_ & ~s.new_axis_;
    s.shrink_ = mask("shrink_axis_mask") & on_axis;
    s.open_begin_ = mask("begin_mask");
    s.open_end_ = mask("end_mask");
    s.axes_ = std::popcount(on_axis);

    const uint64_t ranges = on_axis & ~s.shrink_;
    s.moves_ = may_move && op.constant(1) == nullptr && (ranges & ~s.open_begin_) == 0;
    s.begin_.resize(length);
    s.end_.resize(length);
    if (!s.moves_) {
      ASSIGN_OR_RETURN(s.begin_, op.IntsOf(1));
    }
    if ((ranges & ~s.open_end_) != 0) {
      ASSIGN_OR_RETURN(s.end_, op.IntsOf(2));
    }
    ASSIGN_OR_RETURN(s.strides_, op.IntsOf(3));
    return s;
  }

  absl::StatusOr<Region> Apply(const Shape& shape) const {
    if (axes_ > shape.rank()) return Invalid(axes_, " indices are too many for ", shape);
    Region region{.block = shape, .layout = {shape.Strides()}};
    int axis = 0;
    for (int i = 0; i < std::ssize(strides_); ++i) {
      if (Has(ellipsis_, i)) {
        for (int k = axes_; k < shape.rank(); ++k) region.result.Append(shape[axis++]);
      } else if (Has(new_axis_, i)) {
        region.result.Append(1);
      } else {
        RETURN_IF_ERROR(Has(shrink_, i) ? Pick(i, axis, region) : Narrow(i, axis, region));
        ++axis;
      }
    }
    region.result = region.result + shape.Sub(axis);
    return region;
  }

 private:
  static constexpr int kMaskBits = 32;

  static bool Has(uint64_t mask, int i) { return (mask >> i & 1) != 0; }

  // Element `i` is a single index.
  absl::Status Pick(int i, int axis, Region& region) const {
    const int64_t size = std::exchange(region.block[axis], 1);
    const int64_t stride = region.layout.strides[axis];
    if (strides_[i] <= 0) return Invalid("strides[", i, "] must be positive for a single index");
    const int64_t index = begin_[i] < 0 ? begin_[i] + size : begin_[i];
    if (!InRange(index, size)) return OutOfRange("begin", i, begin_[i], size);
    region.layout.offset += index * stride;
    if (moves_) region.moving.push_back({i, size, stride, /*wraps=*/true});
    return absl::OkStatus();
  }

  // Element `i` is a range, clipped as Python does.
  absl::Status Narrow(int i, int axis, Region& region) const {
    if (strides_[i] == 0) return Invalid("strides[", i, "] must not be 0");
    const int64_t size = region.block[axis];
    const int64_t longest = std::max<int64_t>(size, 1);
    const int64_t step = std::clamp(strides_[i], -longest, longest);
    const int64_t low = step > 0 ? 0 : -1;
    const int64_t high = size + low;
    const auto clip = [&](int64_t x) { return std::clamp(x < 0 ? x + size : x, low, high); };
    const int64_t begin = Has(open_begin_, i) ? (step > 0 ? low : high) : clip(begin_[i]);
    const int64_t end = Has(open_end_, i) ? (step > 0 ? high : low) : clip(end_[i]);
    const int64_t distance = step > 0 ? end - begin : begin - end;
    const int64_t count = distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0;
    region.block[axis] = count;
    region.result.Append(count);
    if (count > 0) region.layout.offset += begin * region.layout.strides[axis];
    region.layout.strides[axis] *= step;
    return absl::OkStatus();
  }

  Dims begin_;
  Dims end_;
  Dims strides_;
  uint64_t ellipsis_ = 0;
  uint64_t new_axis_ = 0;
  uint64_t shrink_ = 0;
  uint64_t open_begin_ = 0;
  uint64_t open_end_ = 0;
  int axes_ = 0;  // How many elements index a dimension of the input.
  bool moves_ = false;
};

absl::StatusOr<Kernel> StridedSlice(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Subscript subscript,
                   Subscript::Read(op, /*may_move=*/op.shape(0).size() != 0));
  ASSIGN_OR_RETURN(const Region region, subscript.Apply(op.shape(0)));
  return ExtractRegion(op, region);
}

// Makes the output, `shape`, from input `background` with input 4 in place of the subscript.
absl::StatusOr<Kernel> Overlay(OpBuilder& op, const Shape& shape, int background) {
  RETURN_IF_ERROR(CheckShape(op.dtype(4), shape));
  ASSIGN_OR_RETURN(const Subscript subscript, Subscript::Read(op, /*may_move=*/false));
  ASSIGN_OR_RETURN(const Region region, subscript.Apply(shape));
  if (op.shape(4) != region.result)
    return Invalid("the slice is ", region.result, " but its values are ", op.shape(4));
  op.Output(0, shape);
  Copies copies(op);
  copies.Add({shape.size()}, background, {{background == Copies::kZero ? 0 : 1}}, 0, {{1}});
  copies.Add(region.block, 4, {region.block.Strides()}, 0, region.layout);
  return std::move(copies).Finish();
}

absl::StatusOr<Kernel> StridedSliceGrad(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Shape shape, op.ShapeOf(0));
  return Overlay(op, shape, Copies::kZero);
}

absl::StatusOr<Kernel> TensorStridedSliceUpdate(OpBuilder& op) {
  return Overlay(op, op.shape(0), 0);
}

constexpr OpDef kOps[] = {
    {"Slice", "input: T, begin: Index, size: Index -> output: T; Index: index", Slice},
    {"StridedSlice",
     "input: T, begin: Index, end: Index, strides: Index -> output: T; Index: index, "
     "begin_mask: i = 0, end_mask: i = 0, ellipsis_mask: i = 0, new_axis_mask: i = 0, "
     "shrink_axis_mask: i = 0",
     StridedSlice},
    {"StridedSliceGrad",
     "shape: Index, begin: Index, end: Index, strides: Index, dy: T -> output: T; Index: index, "
     "begin_mask: i = 0, end_mask: i = 0, ellipsis_mask: i = 0, new_axis_mask: i = 0, "
     "shrink_axis_mask: i = 0",
     StridedSliceGrad},
    {"TensorStridedSliceUpdate",
     "input: T, begin: Index, end: Index, strides: Index, value: T -> output: T; Index: index, "
     "begin_mask: i = 0, end_mask: i = 0, ellipsis_mask: i = 0, new_axis_mask: i = 0, "
     "shrink_axis_mask: i = 0",
     TensorStridedSliceUpdate},
};

}  // namespace

OpTable SliceOps() { return kOps; }

}  // namespace runnel::internal
