// Bands and diagonals of batches of matrices.

#include <algorithm>

#include "kernels/engine/arithmetic.h"
#include "kernels/engine/rows.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

absl::StatusOr<Kernel> MatrixBandPart(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "input", 2));
  RETURN_IF_ERROR(op.ExpectRank(1, "num_lower", 0));
  RETURN_IF_ERROR(op.ExpectRank(2, "num_upper", 0));
  const Shape& shape = op.shape(0);
  op.Output(0, shape);
  return [elements = Rows(op.dtype(0)), lines = shape.outer(), rows = shape[shape.rank() - 2],
          columns = shape.back()](const Call& call) {
    const int64_t lower = call.indices(1)[0];
    const int64_t upper = call.indices(2)[0];
    if (lower > rows || upper > columns) {
      return Invalid("a band of ", lower, " below and ", upper, " above does not fit a matrix of ",
                     Shape{rows, columns});
    }
    ZeroElements(elements.dtype(), call.out(0), lines * columns);
    for (int64_t line = 0; line < lines; ++line) {
      const int64_t row = line % rows;
      const int64_t begin = lower < 0 ? 0 : std::clamp<int64_t>(row - lower, 0, columns);
      const int64_t end = upper < 0 ? columns : std::min(row + upper + 1, columns);
      const int64_t first = line * columns + begin;
      CopyElements(elements.dtype(), elements.At(call.in(0), first),
                   elements.At(call.out(0), first), end - begin);
    }
    return absl::OkStatus();
  };
}

// Diagonals `lower` to `upper` of matrices, packed from the uppermost down into rows as long as the
// longest. Diagonal 0 is the main one, and those above it are positive.
struct Band {
  // Input `k` of the ops since their second versions gives the diagonals.
  static absl::StatusOr<Band> Read(OpBuilder& op, int k) {
    Band band;
    if (k >= op.input_count()) return band;
    if (op.shape(k).rank() > 1 || !InRange(op.shape(k).size() - 1, 2))
      return Invalid("k must have one or two elements but is ", op.shape(k));
    ASSIGN_OR_RETURN(const Dims range, op.IntsOf(k));
    band.lower = range.front();
    band.upper = range.back();
    if (band.lower > band.upper)
      return Invalid("k runs from ", band.lower, " down to ", band.upper);
    const std::string& align = op.String("align");
    band.right_above = align.starts_with("RIGHT_");
    band.right_below = align.ends_with("_RIGHT");
    return band;
  }

  absl::Status Fit(const Shape& shape) {
    matrices = shape;
    if (shape.rank() < 2) return Invalid("the matrices must have rank 2 or more but are ", shape);
    for (const int64_t d : {lower, upper}) {
      if (d != 0 && (d <= -rows() || d >= columns()))
        return Invalid("there is no diagonal ", d, " in ", shape);
    }
    return absl::OkStatus();
  }

  int64_t rows() const { return matrices[matrices.rank() - 2]; }
  int64_t columns() const { return matrices.back(); }
  int64_t Length(int64_t d) const {
    return std::min(rows() + std::min<int64_t>(d, 0), columns() - std::max<int64_t>(d, 0));
  }
  int64_t longest() const { return Length(std::clamp<int64_t>(0, lower, upper)); }

  Shape PackedShape() const {
    Shape shape = matrices.Sub(0, matrices.rank() - 2);
    if (lower != upper) shape.Append(upper - lower + 1);
    shape.Append(longest());
    return shape;
  }

  // Calls `visit` with the place of each element in the matrices and among the packed diagonals.
  void ForEach(absl::FunctionRef<void(int64_t, int64_t)> visit) const {
    if (longest() == 0) return;
    int64_t packed = 0;
    for (int64_t matrix = 0, size = matrices.size(); matrix < size; matrix += rows() * columns()) {
      for (int64_t d = upper; d >= lower; --d, packed += longest()) {
        const int64_t length = Length(d);
        const int64_t first = matrix + (d < 0 ? -d * columns() : d);
        const bool right = (d <= 0 || right_above) && (d >= 0 || right_below);
        const int64_t start = packed + (right ? longest() - length : 0);
        for (int64_t i = 0; i < length; ++i) visit(first + i * (columns() + 1), start + i);
      }
    }
  }

  int64_t lower = 0;
  int64_t upper = 0;
  bool right_above = false;  // Short diagonals are padded on the left.
  bool right_below = false;
  Shape matrices;
};

absl::StatusOr<Kernel> MatrixDiagPart(OpBuilder& op) {
  ASSIGN_OR_RETURN(Band band, Band::Read(op, 1));
  RETURN_IF_ERROR(band.Fit(op.shape(0)));
  const bool padded = op.input_count() == 3;
  if (padded) RETURN_IF_ERROR(op.ExpectRank(2, "padding_value", 0));
  op.Output(0, band.PackedShape());
  return [=, elements = Rows(op.dtype(0)), size = band.PackedShape().size()](const Call& call) {
    if (padded) elements.Fill(call.in(2), call.out(0), 0, size);
    band.ForEach([&](int64_t place, int64_t packed) {
      elements.Copy(call.in(0), place, call.out(0), packed);
    });
  };
}

absl::StatusOr<Kernel> MatrixSetDiag(OpBuilder& op) {
  ASSIGN_OR_RETURN(Band band, Band::Read(op, 2));
  RETURN_IF_ERROR(band.Fit(op.shape(0)));
  if (op.shape(1) != band.PackedShape())
    return Invalid("diagonal is ", op.shape(1), " but must be ", band.PackedShape(), " for ",
                   op.shape(0));
  op.Output(0, op.shape(0));
  return [band, elements = Rows(op.dtype(0))](const Call& call) {
    CopyElements(elements.dtype(), call.in(0), call.out(0), band.matrices.size());
    band.ForEach([&](int64_t place, int64_t packed) {
      elements.Copy(call.in(1), packed, call.out(0), place);
    });
  };
}

absl::StatusOr<Kernel> MatrixDiag(OpBuilder& op) {
  ASSIGN_OR_RETURN(Band band, Band::Read(op, 1));
  const int packed_rank = band.lower == band.upper ? 1 : 2;
  RETURN_IF_ERROR(op.ExpectMinRank(0, "diagonal", packed_rank));
  const Shape& diagonal = op.shape(0);
  const int64_t least_rows = SaturatingAdd(diagonal.back(), -std::min<int64_t>(band.upper, 0));
  const int64_t least_columns = SaturatingAdd(diagonal.back(), std::max<int64_t>(band.lower, 0));
  const bool first_version = op.input_count() == 1;
  ASSIGN_OR_RETURN(int64_t rows, first_version ? -1 : op.IntOf(2));
  ASSIGN_OR_RETURN(int64_t columns, first_version ? -1 : op.IntOf(3));
  if (rows == -1 && columns == -1) rows = columns = std::max(least_rows, least_columns);
  if (rows == -1) rows = least_rows;
  if (columns == -1) columns = least_columns;
  band.matrices = diagonal.Sub(0, diagonal.rank() - packed_rank) + Shape{rows, columns};
  RETURN_IF_ERROR(CheckShape(op.dtype(0), band.matrices));
  if (band.PackedShape() != diagonal) {
    return Invalid("diagonal is ", diagonal, " but must be ", band.PackedShape(), " for ",
                   band.matrices);
  }
  if (!first_version) RETURN_IF_ERROR(op.ExpectRank(4, "padding_value", 0));
  op.Output(0, band.matrices);
  return [=, elements = Rows(op.dtype(0))](const Call& call) {
    if (first_version) {
      ZeroElements(elements.dtype(), call.out(0), band.matrices.size());
    } else {
      elements.Fill(call.in(4), call.out(0), 0, band.matrices.size());
    }
    band.ForEach([&](int64_t place, int64_t packed) {
      elements.Copy(call.in(0), packed, call.out(0), place);
    });
  };
}

constexpr OpDef kOps[] = {
    {"MatrixBandPart", "input: T, num_lower: Tindex, num_upper: Tindex -> band: T; Tindex: index",
     MatrixBandPart},
    {"MatrixDiag", "diagonal: T -> output: T", MatrixDiag},
    {"MatrixDiagV2",
     "diagonal: T, k: int32, num_rows: int32, num_cols: int32, padding_value: T -> output: T; "
     "align: s = 'LEFT_LEFT'",
     MatrixDiag},
    {"MatrixDiagV3",
     "diagonal: T, k: int32, num_rows: int32, num_cols: int32, padding_value: T -> output: T; "
     "align: s = 'RIGHT_LEFT'",
     MatrixDiag},
    {"MatrixDiagPart", "input: T -> diagonal: T", MatrixDiagPart},
    {"MatrixDiagPartV2",
     "input: T, k: int32, padding_value: T -> diagonal: T; align: s = 'LEFT_LEFT'", MatrixDiagPart},
    {"MatrixDiagPartV3",
     "input: T, k: int32, padding_value: T -> diagonal: T; align: s = 'RIGHT_LEFT'",
     MatrixDiagPart},
    {"MatrixSetDiag", "input: T, diagonal: T -> output: T", MatrixSetDiag},
    {"MatrixSetDiagV2", "input: T, diagonal: T, k: int32 -> output: T; align: s = 'LEFT_LEFT'",
     MatrixSetDiag},
    {"MatrixSetDiagV3", "input: T, diagonal: T, k: int32 -> output: T; align: s = 'RIGHT_LEFT'",
     MatrixSetDiag},
};

}  // namespace

OpTable MatrixOps() { return kOps; }

}  // namespace runnel::internal
