// gather and scatter. Both see their operand as rows: the axes that indices or windows move along
// come first, joined into one, and the rest stay whole.

#include <algorithm>

#include "runtime/stablehlo/translation.h"

namespace runnel::internal::stablehlo {
namespace {

int64_t PositionOf(const Ints& axes, int64_t axis) {
  return std::ranges::find(axes, axis) - axes.begin();
}

// What the two ops' attributes say, under one set of names.
struct Numbers {
  Ints indexed;           // The operand's axis for each element of an index.
  Ints dropped;           // The operand's axes on which a window is one element, and has no axis.
  Ints batching;          // Those that move with an axis of the indices,
  Ints indices_batching;  // and which one that is.
  Ints window_axes;       // Of the result or the updates.
};

// The row of the operand for each place in a grid, whose axes are those of the batch of indices,
// and then those of the windows along `moving` axes.
class Rows {
 public:
  Rows(const Step& s, const Numbers& numbers, Counts window, bool clamps)
      : w_(s.w), x_(s[0]), numbers_(numbers), window_(std::move(window)) {
    const Operand& indices = s[1];
    const int64_t vector_axis = s.axis("index_vector_dim", indices.rank() + 1);
    const Ints batch = Others(indices.rank(), {vector_axis});
    grid_ = Pick(indices.sizes, batch);
    batch_rank_ = std::ssize(batch);
    for (const int64_t axis : Iota(x_.rank())) {
      const bool whole =
          HasAxis(axis) && !Contains(numbers.indexed, axis) && window_.at(axis) == x_.sizes[axis];
      (whole ? whole_ : moving_).push_back(axis);
      if (!whole && HasAxis(axis)) grid_.push_back(window_.at(axis));
    }
    const Ref vectors =
        w_.Cast(w_.Full(indices, vector_axis < indices.rank() ? batch + Ints{vector_axis} : batch),
                DType::kInt64);
    Counts spread = Pick(indices.sizes, batch);
    spread.resize(grid_.size(), 1);

    int64_t next_window = batch_rank_;
    for (const int64_t axis : moving_) {
      Ref place = Wide(0);
      if (Contains(numbers.indexed, axis)) {
        const bool alone = numbers.indexed.size() == 1;
        place = w_.Reshape(
            alone ? vectors : w_.Gather(vectors, w_.Scalar(PositionOf(numbers.indexed, axis)), -1),
            spread);
        const Ref last = Wide(w_.Subtract(x_.sizes[axis], window_.at(axis)));
        const Ref clamped = w_.Op("Maximum", {w_.Op("Minimum", {place, last}), Wide(0)});
        if (!clamps) Require(w_.Op("Equal", {place, clamped}));
        place = clamped;
      } else if (Contains(numbers.batching, axis)) {
        place = Along(
            PositionOf(batch, numbers.indices_batching.at(PositionOf(numbers.batching, axis))));
      }
      if (HasAxis(axis)) place = w_.Op("AddV2", {place, Along(next_window++)});
      row_ = row_.empty() ? place
                          : w_.Op("AddV2", {w_.Op("Mul", {row_, Wide(x_.sizes[axis])}), place});
    }
    if (row_.empty()) row_ = Wide(0);
    if (!inside_.empty()) row_ = w_.Op("SelectV2", {inside_, row_, Wide(count())});
    if (numbers.indexed.empty()) row_ = w_.Op("BroadcastTo", {row_, w_.Vector(grid_)});
  }

  // For a window that does not lie inside the operand it is count(), unless they were clamped.
  const Ref& row() const { return row_; }
  Count count() const { return w_.Product(Pick(x_.sizes, moving_)); }
  Counts row_sizes() const { return Pick(x_.sizes, whole_); }
  const Counts& grid() const { return grid_; }

  Ref FromOperand() const {
    return w_.Reshape(w_.Full(x_, moving_ + whole_), Counts{count()} + row_sizes());
  }
  Ref ToOperand(const Ref& rows) const {
    return Undo(w_.Reshape(rows, Pick(x_.sizes, moving_ + whole_)), moving_ + whole_);
  }

  // For each axis of the grid and of a row, that of the result or the updates.
  Ints Layout() const {
    Ints layout = Others(batch_rank_ + std::ssize(numbers_.window_axes), numbers_.window_axes);
    const Ints kept = Others(x_.rank(), numbers_.dropped + numbers_.batching);
    for (const int64_t axis : moving_ + whole_) {
      if (HasAxis(axis)) layout.push_back(numbers_.window_axes.at(PositionOf(kept, axis)));
    }
    return layout;
  }

  // Puts the axes of a tensor that has them as `layout` in order.
  Ref Undo(const Ref& x, const Ints& layout) const {
    Ints inverse;
    for (const int64_t axis : Iota(std::ssize(layout))) inverse.push_back(PositionOf(layout, axis));
    return w_.Transpose(x, inverse);
  }

 private:
  bool HasAxis(int64_t axis) const {
    return !Contains(numbers_.dropped, axis) && !Contains(numbers_.batching, axis);
  }
  Ref Wide(const Count& count) const { return w_.Cast(w_.Scalar(count), DType::kInt64); }
  void Require(const Ref& truth) {
    inside_ = inside_.empty() ? truth : w_.Op("LogicalAnd", {inside_, truth});
  }

  // The positions along one axis of the grid.
  Ref Along(int64_t axis) const {
    Counts sizes = {grid_.at(axis)};
    sizes.resize(grid_.size() - axis, 1);
    return w_.Reshape(w_.Cast(w_.Range(sizes[0]), DType::kInt64), sizes);
  }

  Writer& w_;
  const Operand& x_;
  const Numbers& numbers_;
  const Counts window_;  // For each axis of the operand.
  Ints moving_;
  Ints whole_;
  Counts grid_;
  int64_t batch_rank_ = 0;
  Ref row_;
  Ref inside_;
};

Operands Gather(const Step& s) {
  const Numbers numbers{s.ints("start_index_map"), s.ints("collapsed_slice_dims"),
                        s.ints("operand_batching_dims"), s.ints("start_indices_batching_dims"),
                        s.ints("offset_dims")};
  const Ints sizes = s.ints("slice_sizes");
  const Rows rows(s, numbers,
                  s.operands.size() > 2 ? s.w.ElementsOf(s[2]) : Counts(sizes.begin(), sizes.end()),
                  true);
  return s.Gives(rows.Undo(s.w.Gather(rows.FromOperand(), rows.row(), 0), rows.Layout()));
}

// A window that does not lie inside the operand goes to a spare row, as XLA leaves it out whole.
Operands Scatter(const Step& s) {
  if (s.operands.size() != 3) return s.Lacks("several operands");
  Writer& w = s.w;
  const mlir::Region& body = s.op.regions.at(0);
  const bool replaces = body.operations.size() == 1 &&
                        body.operations[0].operands == std::vector{body.arguments.at(1)};
  const absl::flat_hash_map<std::string, std::string_view> ops = {
      {"stablehlo.add", "TensorScatterAdd"},        {"stablehlo.subtract", "TensorScatterSub"},
      {"stablehlo.maximum", "TensorScatterMax"},    {"stablehlo.minimum", "TensorScatterMin"},
      {"stablehlo.or", "TensorScatterMax"},         {"stablehlo.and", "TensorScatterMin"},
      {"stablehlo.multiply", "UnsortedSegmentProd"}};
  const std::string combiner = SoleOpOf(body);
  const bool boolean = s[0].dtype == DType::kBool;
  const bool logical = combiner == "stablehlo.or" || combiner == "stablehlo.and";
  if (!replaces && (!ops.contains(combiner) || (logical && !boolean)))
    return s.Lacks("a computation other than one arithmetic op");

  const Numbers numbers{s.ints("scatter_dims_to_operand_dims"), s.ints("inserted_window_dims"),
                        s.ints("input_batching_dims"), s.ints("scatter_indices_batching_dims"),
                        s.ints("update_window_dims")};
  Counts window(s[0].rank(), 1);
  const Ints kept = Others(s[0].rank(), numbers.dropped + numbers.batching);
  for (size_t i = 0; i < kept.size(); ++i)
    window[kept[i]] = s[2].sizes.at(numbers.window_axes.at(i));
  const Rows rows(s, numbers, window, false);

  const auto numeric = [&](const Ref& x) { return boolean ? w.Cast(x, DType::kInt32) : x; };
  const Counts sizes = Counts{rows.count()} + rows.row_sizes();
  std::vector<Padding> spare(sizes.size());
  spare[0].high = 1;
  const Operand target =
      Pad(w, Writer::Whole(numeric(rows.FromOperand()), s[0].dtype, sizes), "", spare);
  const Ref updates = w.Reshape(numeric(w.Full(s[2], rows.Layout())),
                                Counts{w.Product(rows.grid())} + rows.row_sizes());
  const Ref places = w.Reshape(rows.row(), {-1});
  const Ref result =
      combiner == "stablehlo.multiply"
          ? w.Op("Mul", {target.tensor,
                         w.Op(ops.at(combiner), {updates, places, w.Scalar(target.sizes[0])})})
          : w.Op(replaces ? "TensorScatterUpdate" : ops.at(combiner),
                 {target.tensor, w.Reshape(places, {-1, 1}), updates});
  const Ref without_spare =
      w.Op("Slice", {result, w.Vector(Counts(sizes.size())), w.Vector(sizes)});
  return {Writer::Whole(rows.ToOperand(w.Cast(without_spare, s[0].dtype)), s[0].dtype, s[0].sizes)};
}

constexpr Rule kRules[] = {{"dynamic_gather", Gather}, {"gather", Gather}, {"scatter", Scatter}};

}  // namespace

std::span<const Rule> IndexingRules() { return kRules; }

}  // namespace runnel::internal::stablehlo
