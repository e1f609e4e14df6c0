// reduce, reduce_window and sort. Their regions are over scalars. One that is a single op has an op
// of TensorFlow's, and any other is applied to whole tensors in a loop of a few steps.

#include <algorithm>
#include <cmath>

#include "runtime/stablehlo/translation.h"

namespace runnel::internal::stablehlo {
namespace {

struct Reducer {
  std::string_view op;  // In StableHLO.
  bool boolean;
  std::string_view reduce;
  std::string_view combine;
  double identity;
};

constexpr Reducer kReducers[] = {
    {"stablehlo.add", false, "Sum", "AddV2", 0},
    {"stablehlo.multiply", false, "Prod", "Mul", 1},
    {"stablehlo.maximum", false, "Max", "Maximum", -INFINITY},
    {"stablehlo.minimum", false, "Min", "Minimum", INFINITY},
    {"stablehlo.and", true, "All", "LogicalAnd", 1},
    {"stablehlo.or", true, "Any", "LogicalOr", 0},
};

const Reducer* ReducerOf(const mlir::Region& body, DType dtype) {
  const std::string op = SoleOpOf(body);
  const auto* const found = std::ranges::find_if(kReducers, [&](const Reducer& each) {
    return each.op == op && each.boolean == (dtype == DType::kBool);
  });
  return found != std::end(kReducers) ? found : nullptr;
}

// Rows 0, 2, 4 and so on, or 1, 3, 5, of the first `count`.
Ref EveryOther(Writer& w, const Ref& x, int64_t first, const Count& count) {
  return w.Op("StridedSlice",
              {x, w.Vector(Ints{first}), w.Vector(Counts{count}), w.Vector(Ints{2})});
}

// Joins neighbouring rows until one is left, which keeps the elements in their order.
Operands ReduceInPairs(const Step& s, const mlir::Region& body, const Operands& inputs,
                       const Operands& initial, const Ints& axes) {
  Writer& w = s.w;
  const Ints kept = Others(inputs.at(0).rank(), axes);
  const Counts sizes = Pick(inputs[0].sizes, kept);
  Refs state;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Counts as_rows = Counts{w.Product(Pick(inputs[0].sizes, axes))} + sizes;
    std::vector<Padding> first_row(as_rows.size());
    first_row[0].low = 1;
    const Operand rows =
        Writer::Whole(w.Reshape(w.Full(inputs[i], axes + kept), as_rows), inputs[i].dtype, as_rows);
    state.push_back(Pad(w, rows, w.Full(initial.at(i)), first_row).tensor);
  }
  const auto several = [](Writer& inner, const Refs& rows, const Bindings&) {
    return Refs{inner.Op("Greater", {inner.Scalar(inner.SizeOf(rows[0], 0)), inner.Scalar(1)})};
  };
  const auto halve = [&](Writer& inner, const Refs& rows, const Bindings& bindings) {
    const Count count = inner.SizeOf(rows[0], 0);
    const Count paired = inner.Multiply(inner.Divide(count, 2), 2);
    Refs halves;
    for (const int64_t first : {0, 1}) {
      for (const Ref& each : rows) halves.push_back(EveryOther(inner, each, first, paired));
    }
    Refs joined = ApplyElementwise(s.source, inner, body, halves, bindings);
    for (size_t i = 0; i < rows.size(); ++i) {
      const Ref odd =
          inner.Op("StridedSlice", {rows[i], inner.Vector(Counts{paired}),
                                    inner.Vector(Counts{count}), inner.Vector(Ints{1})});
      joined.at(i) = inner.Op("ConcatV2", {joined.at(i), odd, inner.Scalar(0)});
    }
    return joined;
  };
  Operands results;
  for (const Ref& last : WriteLoop(s, state, several, halve))
    results.push_back(Writer::Whole(w.Reshape(last, sizes), inputs[results.size()].dtype, sizes));
  return results;
}

// Reduces the `axes` of all the inputs together, from one of `initial` for each.
Operands Reduce(const Step& s, const mlir::Region& body, const Operands& inputs,
                const Operands& initial, const Ints& axes) {
  const Operand& x = inputs.at(0);
  const Reducer* const reducer = ReducerOf(body, x.dtype);
  if (reducer == nullptr) return ReduceInPairs(s, body, inputs, initial, axes);
  const Ints kept = Others(x.rank(), axes);
  // The tensor is reduced as it is held, so that the result meets it again with no reshaping.
  const Operand whole = x.complete() ? x : Writer::Whole(s.w.Full(x), x.dtype, x.sizes);
  Operand result{.dtype = x.dtype, .sizes = Pick(x.sizes, kept)};
  Ints reduced;
  for (const int64_t axis : whole.axes) {
    if (Contains(axes, axis)) reduced.push_back(std::ssize(result.axes));
    result.axes.push_back(Contains(kept, axis) ? std::ranges::find(kept, axis) - kept.begin()
                                               : Operand::kUnit);
  }
  result.tensor = reduced.empty() ? whole.tensor
                                  : s.w.Op(reducer->reduce, {whole.tensor, s.w.Vector(reduced)},
                                           {{"keep_dims", true}});

  if (initial.at(0).splat != reducer->identity)
    result.tensor = s.w.Op(reducer->combine, {result.tensor, s.w.Full(initial[0])});
  return {result};
}

// The first `count` operands from `first` on, in the types that the region computes in.
Operands Promoted(const Step& s, size_t first, size_t count) {
  Operands operands;
  for (size_t i = 0; i < count; ++i) {
    Operand& x = operands.emplace_back(s[first + i]);
    if (const DType dtype = s.type(i).dtype; dtype != x.dtype)
      x.tensor = s.w.Cast(x.tensor, x.dtype = dtype);
  }
  return operands;
}

Operands ReduceOp(const Step& s) {
  const size_t count = s.op.results.size();
  return Reduce(s, s.op.regions.at(0), Promoted(s, 0, count), Promoted(s, count, count),
                s.ints("dimensions"));
}

struct Window {
  Count size;
  Count stride;
  Count dilation;
  Padding padding;

  bool trivial() const {
    return size == 1 && stride == 1 && padding.low == 0 && padding.high == 0 &&
           padding.interior == 0;
  }
};

// The tensors of a dynamic form follow the inputs and their initial values.
std::vector<Window> WindowsOf(const Step& s) {
  size_t next = 2 * s.op.results.size();
  const auto read = [&](std::string_view attribute, int64_t otherwise, int64_t each) {
    const Ints stated = s.ints(attribute);
    Counts counts =
        next < s.operands.size() ? s.w.ElementsOf(s[next++]) : Counts(stated.begin(), stated.end());
    counts.resize(each * s[0].rank(), otherwise);
    return counts;
  };
  const Counts sizes = read("window_dimensions", 1, 1);
  const Counts strides = read("window_strides", 1, 1);
  const Counts spread = read("base_dilations", 1, 1);
  const Counts dilations = read("window_dilations", 1, 1);
  const Counts margins = read("padding", 0, 2);
  std::vector<Window> windows;
  for (const int64_t i : Iota(s[0].rank()))
    windows.push_back({sizes[i],
                       strides[i],
                       dilations[i],
                       {margins[2 * i], margins[2 * i + 1], s.w.Add(spread[i], -1)}});
  return windows;
}

Operand Padded(Writer& w, const Operand& x, const Operand& filler,
               const std::vector<Window>& windows) {
  std::vector<Padding> padding;
  padding.reserve(windows.size());
  for (const Window& window : windows) padding.push_back(window.padding);
  return Pad(w, x, filler.splat == 0.0 ? "" : w.Full(filler), padding);
}

// A maximum or a sum over the two middle axes of an image, if that is what it is.
std::optional<Ref> Pool(Writer& w, const Reducer& reducer, const Operand& x, const Operand& initial,
                        const std::vector<Window>& windows) {
  const auto plain = [](const Window& each) {
    return each.size.known() && each.stride.known() && each.dilation == 1;
  };
  if (windows.size() != 4 || x.dtype != DType::kFloat32 || !windows[0].trivial() ||
      !windows[3].trivial() || !std::ranges::all_of(windows, plain))
    return std::nullopt;
  Ints sizes;
  Ints strides;
  Ints margins;
  bool inside =
      true;  // Each window has an element of the image, so the padding adds nothing to a maximum.
  for (const auto& [size, stride, dilation, padding] : windows) {
    sizes.push_back(size.number);
    strides.push_back(stride.number);
    for (const Count& margin : {padding.low, padding.high}) {
      margins.push_back(margin.number);
      inside &= margin.known() && margin.number >= 0 && margin.number < size.number &&
                padding.interior == 0;
    }
  }
  Attrs attrs = {{"ksize", sizes}, {"strides", strides}, {"padding", "VALID"}};
  if (reducer.reduce == "Sum") {
    const Ref mean = w.Op("AvgPool", {Padded(w, x, initial, windows).tensor}, attrs);
    return w.Op("Mul", {mean, w.Number(x.dtype, static_cast<double>(sizes[1]) *
                                                    static_cast<double>(sizes[2]))});
  }
  if (reducer.reduce != "Max" || !inside) return std::nullopt;
  attrs.Set("padding", "EXPLICIT");
  attrs.Set("explicit_paddings", margins);
  return w.Op("MaxPool", {w.Full(x)}, attrs);
}

// A running sum or product, which JAX writes as windows as long as their axis.
std::optional<Ref> Scan(Writer& w, const Reducer& reducer, const Operand& x,
                        const std::vector<Window>& windows) {
  const auto along = std::ranges::find(windows, false, &Window::trivial);
  if (std::ranges::count(windows, false, &Window::trivial) != 1 ||
      (reducer.reduce != "Sum" && reducer.reduce != "Prod"))
    return std::nullopt;
  const int64_t axis = along - windows.begin();
  const auto& [size, stride, dilation, padding] = *along;
  const bool backward = padding.low == 0;
  if (!size.known() || size != x.sizes[axis] || stride != 1 || dilation != 1 ||
      padding.interior != 0 || (backward ? padding.high : padding.low) != size.number - 1 ||
      (!backward && padding.high != 0))
    return std::nullopt;
  return w.Op(reducer.reduce == "Sum" ? "Cumsum" : "Cumprod", {w.Full(x), w.Scalar(axis)},
              {{"reverse", backward}});
}

// In general each window is gathered along an axis of its own, and those axes are reduced.
Operands ReduceWindow(const Step& s) {
  Writer& w = s.w;
  const size_t count = s.op.results.size();
  const mlir::Region& body = s.op.regions.empty()
                                 ? s.function(s.attr("called_computations").List().at(0).String())
                                 : s.op.regions[0];
  Operands inputs = Promoted(s, 0, count);
  const Operands initial = Promoted(s, count, count);
  const std::vector<Window> windows = WindowsOf(s);
  if (const Reducer* reducer = ReducerOf(body, inputs.at(0).dtype);
      reducer != nullptr && initial[0].splat == reducer->identity && !Contains(s.type().sizes, 0)) {
    if (const std::optional<Ref> pooled = Pool(w, *reducer, inputs[0], initial[0], windows))
      return s.Gives(*pooled);
    if (const std::optional<Ref> scanned = Scan(w, *reducer, inputs[0], windows))
      return s.Gives(*scanned);
  }
  Ints axes;
  for (size_t i = 0; i < count; ++i) {
    const Operand padded = Padded(w, inputs[i], initial[i], windows);
    Ref x = padded.tensor;
    Counts sizes;
    axes.clear();
    for (const int64_t axis : Iota(padded.rank())) {
      const auto& [size, stride, dilation, padding] = windows.at(axis);
      if (size == 1 && stride == 1) {
        sizes.push_back(padded.sizes[axis]);
        continue;
      }
      const Count reach = w.Add(w.Multiply(w.Add(size, -1), dilation), 1);
      const Count places =
          w.Divide(w.Larger(w.Add(w.Subtract(padded.sizes[axis], reach), stride), 0), stride);
      const Ref starts = w.Reshape(w.Op("Mul", {w.Range(places), w.Scalar(stride)}), {places, 1});
      x = w.Gather(x, w.Op("AddV2", {starts, w.Op("Mul", {w.Range(size), w.Scalar(dilation)})}),
                   std::ssize(sizes));
      sizes = sizes + Counts{places, size};
      axes.push_back(std::ssize(sizes) - 1);
    }
    inputs[i] = Writer::Whole(x, padded.dtype, sizes);
  }
  Operands results = Reduce(s, body, inputs, initial, axes);
  for (size_t i = 0; i < count; ++i) results[i] = w.Checked(w.Full(results[i]), s.type(i));
  return results;
}

// A bitonic network: in each step every place meets the one whose number differs by `mask`, and the
// lower of the two keeps the element that comes first. Ties go by where the elements began.
Operands Sort(const Step& s) {
  Writer& w = s.w;
  const int64_t axis = s.axis("dimension", s[0].rank());
  const Ints order = Others(s[0].rank(), {axis}) + Ints{axis};
  const Count length = s[0].sizes[axis];
  enum { kLength, kBlock, kMask, kOrigins, kFirstOperand };
  Refs state = {w.Scalar(length), w.Scalar(2), w.Scalar(1),
                w.Op("BroadcastTo", {w.Range(length), w.Vector(Pick(s[0].sizes, order))})};
  for (const Operand& x : s.operands) state.push_back(w.Full(x, order));
  const auto unsorted = [](Writer& inner, const Refs& now, const Bindings&) {
    return Refs{
        inner.Op("Less", {inner.Scalar(inner.Divide(Count(now[kBlock]), 2)), now[kLength]})};
  };
  const auto exchange = [&](Writer& inner, const Refs& now, const Bindings& bindings) {
    const auto op = [&](std::string_view name, const Refs& inputs) {
      return inner.Op(name, inputs);
    };
    const Ref places = inner.Range(inner.SizeOf(now[kOrigins], std::ssize(order) - 1));
    const Ref mirrored = op("BitwiseXor", {places, now[kMask]});
    const Ref partners = op("SelectV2", {op("Less", {mirrored, now[kLength]}), mirrored, places});
    Refs theirs(now.size());
    Refs own_first;
    Refs theirs_first;
    for (size_t i = kOrigins; i < now.size(); ++i) {
      theirs[i] = inner.Gather(now[i], partners, -1);
      if (i < kFirstOperand) continue;
      own_first = own_first + Refs{now[i], theirs[i]};
      theirs_first = theirs_first + Refs{theirs[i], now[i]};
    }
    const auto before = [&](const Refs& pairs) {
      return ApplyElementwise(s.source, inner, s.op.regions.at(0), pairs, bindings).at(0);
    };
    const Ref forward = before(own_first);
    const Ref tie = op("Equal", {forward, before(theirs_first)});
    const Ref leads = op("SelectV2", {tie, op("Less", {now[kOrigins], theirs[kOrigins]}), forward});
    const Ref stays = op("Equal", {leads, op("Less", {places, partners})});

    // A block's masks are block - 1, and then block / 4 down to 1.
    const Count block(now[kBlock]);
    const Ref ends = op("Equal", {now[kMask], inner.Scalar(1)});
    const Ref halved = op("Minimum", {inner.Scalar(inner.Divide(Count(now[kMask]), 2)),
                                      inner.Scalar(inner.Divide(block, 4))});
    const Count doubled = inner.Multiply(block, 2);
    Refs next = {now[kLength], op("SelectV2", {ends, inner.Scalar(doubled), now[kBlock]}),
                 op("SelectV2", {ends, inner.Scalar(inner.Add(doubled, -1)), halved})};
    for (size_t i = kOrigins; i < now.size(); ++i)
      next.push_back(op("SelectV2", {stays, now[i], theirs[i]}));
    return next;
  };
  const Refs sorted = WriteLoop(s, state, unsorted, exchange);
  Operands results;
  for (size_t i = 0; i < s.operands.size(); ++i) {
    Operand& result = results.emplace_back(Operand{
        w.Reshape(sorted[kFirstOperand + i], Pick(s[0].sizes, order)), s[i].dtype, s[0].sizes});
    for (const int64_t each : order)
      result.axes.push_back(s[0].sizes[each] == 1 ? Operand::kUnit : each);
  }
  return results;
}

constexpr Rule kRules[] = {
    {"custom_call@stablehlo.dynamic_reduce_window", ReduceWindow},
    {"reduce", ReduceOp},
    {"reduce_window", ReduceWindow},
    {"sort", Sort},
};

}  // namespace

std::span<const Rule> ReductionRules() { return kRules; }

}  // namespace runnel::internal::stablehlo
