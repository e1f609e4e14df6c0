// Ops that put all of a tensor's elements in another order.

#include <algorithm>
#include <bitset>

#include "absl/strings/str_join.h"
#include "core/limits.h"
#include "kernels/engine/arithmetic.h"
#include "kernels/engine/index_output.h"
#include "kernels/engine/rows.h"
#include "kernels/engine/strided_copy.h"

namespace runnel::internal {
namespace {

// The output, `result`, is input 0 seen as `view` and then transposed.
absl::StatusOr<Kernel> Permute(OpBuilder& op, const Shape& view, const Dims& permutation,
                               const Shape& result) {
  const Dims strides = view.Strides();
  Shape block;
  Layout from;
  for (const int64_t axis : permutation) {
    block.Append(view[static_cast<int>(axis)]);
    from.strides.push_back(strides[axis]);
  }
  return Extract(op, 0, block, from, result);
}

absl::StatusOr<Kernel> Transpose(OpBuilder& op) {
  const Shape& shape = op.shape(0);
  if (op.shape(1) != Shape{shape.rank()})
    return Invalid("perm is ", op.shape(1), " for an input of ", shape);
  ASSIGN_OR_RETURN(Dims permutation, op.IntsOf(1));
  std::bitset<kMaxRank> seen;
  Shape result;
  for (int64_t& given : permutation) {
    ASSIGN_OR_RETURN(const int axis, CanonicalAxis(given, shape.rank()));
    if (seen[axis]) return Invalid("perm has axis ", axis, " twice");
    seen[axis] = true;
    given = axis;
    result.Append(shape[axis]);
  }
  return Permute(op, shape, permutation, result);
}

absl::StatusOr<Kernel> ConjugateTranspose(OpBuilder& op) {
  Expansion e;
  auto result = e.Op("Transpose", {Expansion::Input(0), Expansion::Input(1)});
  if (op.dtype(0) == DType::kComplex64 || op.dtype(0) == DType::kComplex128)
    result = e.Op("Conj", {result});
  return op.Expand(std::move(e), {result});
}

absl::StatusOr<Kernel> InvertPermutation(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "x", 1));
  op.Output(0, op.shape(0));
  return [size = op.shape(0)[0], dtype = op.dtype(0)](const Call& call) {
    const IndexOutput inverse(dtype, call.out(0));
    for (int64_t i = 0; i < size; ++i) inverse.Set(i, -1);
    for (int64_t i = 0; i < size; ++i) {
      const int64_t index = call.indices(0)[i];
      if (!InRange(index, size)) return OutOfRange("x", i, index, size);
      if (Indices(dtype, call.out(0))[index] != -1) return Invalid("x has ", index, " twice");
      inverse.Set(index, i);
    }
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> Flip(OpBuilder& op, std::bitset<kMaxRank> flipped) {
  const Shape& shape = op.shape(0);
  Layout from{shape.Strides()};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!flipped[axis]) continue;
    from.offset += (shape[axis] - 1) * from.strides[axis];
    from.strides[axis] = -from.strides[axis];
  }
  return Extract(op, 0, shape, from, shape);
}

absl::StatusOr<Kernel> Reverse(OpBuilder& op) {
  const int rank = op.shape(0).rank();
  if (op.shape(1) != Shape{rank})
    return Invalid("dims is ", op.shape(1), " for a tensor of ", op.shape(0));
  ASSIGN_OR_RETURN(const Value dims, op.ValueOf(1));
  std::bitset<kMaxRank> flipped;
  for (int axis = 0; axis < rank; ++axis) flipped[axis] = dims.data<bool>()[axis];
  return Flip(op, flipped);
}

absl::StatusOr<Kernel> ReverseV2(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(1, "axis", 1));
  ASSIGN_OR_RETURN(const Dims axes, op.IntsOf(1));
  std::bitset<kMaxRank> flipped;
  for (const int64_t given : axes) {
    ASSIGN_OR_RETURN(const int axis, CanonicalAxis(given, op.shape(0).rank()));
    if (flipped[axis]) return Invalid("axis ", axis, " is given twice");
    flipped[axis] = true;
  }
  return Flip(op, flipped);
}

absl::StatusOr<Kernel> ReverseSequence(OpBuilder& op) {
  const Shape& shape = op.shape(0);
  ASSIGN_OR_RETURN(const int time, CanonicalAxis(op.Int("seq_dim"), shape.rank()));
  ASSIGN_OR_RETURN(const int batch, CanonicalAxis(op.Int("batch_dim"), shape.rank()));
  if (time == batch) return Invalid("seq_dim and batch_dim are both ", time);
  if (op.shape(1) != Shape{shape[batch]})
    return Invalid("seq_lengths is ", op.shape(1), " for a batch of ", shape[batch]);
  op.Output(0, shape);
  const int first_inner = std::max(time, batch) + 1;
  const Shape outer = shape.Sub(0, first_inner);
  return [=, strides = outer.Strides(),
          rows = Rows(op.dtype(0), shape.size(first_inner, shape.rank()))](const Call& call) {
    for (int64_t row = 0, count = outer.size(); row < count; ++row) {
      const int64_t b = row / strides[batch] % outer[batch];
      const int64_t t = row / strides[time] % outer[time];
      const int64_t length = call.indices(1)[b];
      if (!InRange(length, outer[time] + 1))
        return OutOfRange("seq_lengths", b, length, outer[time] + 1);
      rows.Copy(call.in(0), t < length ? row + (length - 1 - 2 * t) * strides[time] : row,
                call.out(0), row);
    }
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> Roll(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "input", 1));
  const Shape& shape = op.shape(0);
  if (op.shape(1).rank() > 1 || op.shape(1) != op.shape(2)) {
    return Invalid("shift and axis must be scalars or vectors of one size, but are ", op.shape(1),
                   " and ", op.shape(2));
  }
  ASSIGN_OR_RETURN(const Dims shifts, op.IntsOf(1));
  ASSIGN_OR_RETURN(const Dims axes, op.IntsOf(2));
  Dims tails(shape.rank(), 0);  // How many elements of each axis move from its end to its start.
  for (size_t i = 0; i < axes.size(); ++i) {
    ASSIGN_OR_RETURN(const int axis, CanonicalAxis(axes[i], shape.rank()));
    if (shape.size() != 0)
      tails[axis] = (tails[axis] + shifts[i] % shape[axis] + shape[axis]) % shape[axis];
  }
  Expansion e;
  auto rolled = e.Op("Identity", {Expansion::Input(0)});
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (tails[axis] == 0) continue;
    const auto along = e.Const(Value::Scalar(axis));
    const auto parts =
        e.Op("SplitV", {rolled, e.Ints(Dims{-1, tails[axis]}), along}, {{"num_split", 2}});
    rolled = e.Op("ConcatV2", {parts.Output(1), parts, along});
  }
  return op.Expand(std::move(e), {rolled});
}

// The input of DepthToSpace or SpaceToDepth.
struct BlockedImage {
  bool channels_first;
  int64_t block;
  int64_t batch;
  int64_t height;
  int64_t width;
  int64_t depth;
};

absl::StatusOr<BlockedImage> ReadBlockedImage(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "input", 4));
  const Shape& shape = op.shape(0);
  const int64_t block = op.Int("block_size");
  if (block < 2) return Invalid("block_size is ", block, " but must be 2 or more");
  const std::string& format = op.String("data_format");
  if (format == "NHWC") return BlockedImage{false, block, shape[0], shape[1], shape[2], shape[3]};
  if (format == "NCHW") return BlockedImage{true, block, shape[0], shape[2], shape[3], shape[1]};
  return Unsupported("data_format \"", format, "\" is not supported");
}

absl::StatusOr<Kernel> DepthToSpace(OpBuilder& op) {
  ASSIGN_OR_RETURN(const BlockedImage image, ReadBlockedImage(op));
  const auto [channels_first, b, n, h, w, depth] = image;
  const int64_t area = SaturatingMultiply(b, b);
  if (depth % area != 0)
    return Invalid("the depth of ", op.shape(0), " is not a multiple of ", area);
  const int64_t c = depth / area;
  const int64_t height = SaturatingMultiply(h, b);
  const int64_t width = SaturatingMultiply(w, b);
  return channels_first
             ? Permute(op, {n, b, b, c, h, w}, {0, 3, 4, 1, 5, 2}, {n, c, height, width})
             : Permute(op, {n, h, w, b, b, c}, {0, 1, 3, 2, 4, 5}, {n, height, width, c});
}

absl::StatusOr<Kernel> SpaceToDepth(OpBuilder& op) {
  ASSIGN_OR_RETURN(const BlockedImage image, ReadBlockedImage(op));
  const auto [channels_first, b, n, height, width, c] = image;
  if (height % b != 0 || width % b != 0)
    return Invalid("the height and width of ", op.shape(0), " are not multiples of ", b);
  const int64_t h = height / b;
  const int64_t w = width / b;
  const int64_t depth = SaturatingMultiply(c, SaturatingMultiply(b, b));
  return channels_first ? Permute(op, {n, c, h, b, w, b}, {0, 3, 5, 1, 2, 4}, {n, depth, h, w})
                        : Permute(op, {n, h, b, w, b, c}, {0, 1, 3, 2, 4, 5}, {n, h, w, depth});
}

// The blocks of SpaceToBatch or BatchToSpace in any version, and their paddings or crops.
struct Blocks {
  Shape sizes;
  Dims margins;  // Before and after, for every dimension of the input.
};

absl::StatusOr<Blocks> ReadBlocks(OpBuilder& op) {
  Blocks blocks;
  if (op.input_count() == 3) {
    RETURN_IF_ERROR(op.ExpectRank(1, "block_shape", 1));
    ASSIGN_OR_RETURN(blocks.sizes, op.ShapeOf(1));
  } else {
    RETURN_IF_ERROR(op.ExpectRank(0, "input", 4));
    blocks.sizes = {op.Int("block_size"), op.Int("block_size")};
  }
  const int spatial = blocks.sizes.rank();
  const int margins = op.input_count() - 1;
  RETURN_IF_ERROR(op.ExpectMinRank(0, "input", spatial + 1));
  RETURN_IF_ERROR(CheckShape(DType::kUint8, blocks.sizes));
  if (blocks.sizes.size() == 0) return Invalid("the block, ", blocks.sizes, ", is empty");
  if (op.shape(margins) != Shape{spatial, 2})
    return Invalid("paddings or crops are ", op.shape(margins), " for a block of ", blocks.sizes);
  ASSIGN_OR_RETURN(blocks.margins, op.IntsOf(margins));
  if (std::ranges::any_of(blocks.margins, [](int64_t margin) { return margin < 0; })) {
    return Invalid("paddings or crops [", absl::StrJoin(blocks.margins, ","),
                   "] must not be negative");
  }
  blocks.margins.insert(blocks.margins.begin(), 2, 0);
  blocks.margins.resize(2 * op.shape(0).rank(), 0);
  return blocks;
}

// Pads, splits each spatial dimension into (blocks, block), and moves the block parts outermost.
absl::StatusOr<Kernel> SpaceToBatch(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Blocks blocks, ReadBlocks(op));
  const Shape& shape = op.shape(0);
  const int spatial = blocks.sizes.rank();
  Shape view = {shape[0]};
  Shape result = shape;
  result[0] = SaturatingMultiply(shape[0], blocks.sizes.size());
  Dims order(2 * spatial + 2, 0);
  for (int d = 1; d <= spatial; ++d) {
    const int64_t block = blocks.sizes[d - 1];
    const int64_t padded =
        SaturatingAdd(shape[d], SaturatingAdd(blocks.margins[2 * d], blocks.margins[2 * d + 1]));
    if (padded % block != 0)
      return Invalid("axis ", d, " of ", shape, ", padded to ", padded, ", is not a multiple of ",
                     block);
    result[d] = padded / block;
    view = view + Shape{result[d], block};
    order[d - 1] = 2 * d;
    order[spatial + d] = 2 * d - 1;
  }
  view.Append(shape.size(spatial + 1, shape.rank()));
  order.back() = 2 * spatial + 1;
  Expansion e;
  const auto padded = e.Op(
      "Pad", {Expansion::Input(0), e.Const(Value::Of<int64_t>({shape.rank(), 2}, blocks.margins))});
  const auto batched = e.Reshape(e.Transpose(e.Reshape(padded, view), order), result);
  return op.Expand(std::move(e), {batched});
}

absl::StatusOr<Kernel> BatchToSpace(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Blocks blocks, ReadBlocks(op));
  const Shape& shape = op.shape(0);
  const int spatial = blocks.sizes.rank();
  if (shape[0] % blocks.sizes.size() != 0)
    return Invalid("the batch of ", shape, " is not a multiple of the block, ", blocks.sizes);
  Shape whole = shape;
  whole[0] /= blocks.sizes.size();
  const Shape view =
      blocks.sizes + whole.Sub(0, spatial + 1) + Shape{shape.size(spatial + 1, shape.rank())};
  Shape cropped = whole;
  Dims begin(shape.rank(), 0);
  Dims order = {spatial};
  for (int d = 1; d <= spatial; ++d) {
    whole[d] = SaturatingMultiply(shape[d], blocks.sizes[d - 1]);
    begin[d] = blocks.margins[2 * d];
    cropped[d] = whole[d] - SaturatingAdd(begin[d], blocks.margins[2 * d + 1]);
    if (cropped[d] < 0)
      return Invalid("the crops of axis ", d, " are more than its size, ", whole[d]);
    order.insert(order.end(), {spatial + d, d - 1});
  }
  order.push_back(2 * spatial + 1);
  Expansion e;
  const auto spread = e.Reshape(e.Transpose(e.Reshape(Expansion::Input(0), view), order), whole);
  const auto result = e.Op("Slice", {spread, e.Ints(begin), e.Ints(cropped.dims())});
  return op.Expand(std::move(e), {result});
}

constexpr std::string_view kBlocked =
    "input: T -> output: T; block_size: i, data_format: s = 'NHWC'";

constexpr OpDef kOps[] = {
    {"Transpose", "x: T, perm: index -> y: T", Transpose},
    {"ConjugateTranspose", "x: T, perm: index -> y: T", ConjugateTranspose},
    {"InvertPermutation", "x: T -> y: T; T: index", InvertPermutation},
    {"Reverse", "tensor: T, dims: bool -> output: T", Reverse},
    {"ReverseV2", "tensor: T, axis: index -> output: T", ReverseV2},
    {"ReverseSequence", "input: T, seq_lengths: index -> output: T; seq_dim: i, batch_dim: i = 0",
     ReverseSequence},
    {"Roll", "input: T, shift: index, axis: index -> output: T", Roll},
    {"DepthToSpace", kBlocked, DepthToSpace},
    {"SpaceToDepth", kBlocked, SpaceToDepth},
    {"SpaceToBatch", "input: T, paddings: index -> output: T; block_size: i", SpaceToBatch},
    {"SpaceToBatchND", "input: T, block_shape: index, paddings: index -> output: T", SpaceToBatch},
    {"BatchToSpace", "input: T, crops: index -> output: T; block_size: i", BatchToSpace},
    {"BatchToSpaceND", "input: T, block_shape: index, crops: index -> output: T", BatchToSpace},
};

}  // namespace

OpTable PermuteOps() { return kOps; }

}  // namespace runnel::internal
