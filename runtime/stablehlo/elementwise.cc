// Ops that work element by element. Their operands are not broadcast until the result has to be.

#include <algorithm>
#include <cmath>

#include "runtime/stablehlo/translation.h"

namespace runnel::internal::stablehlo {
namespace {

bool IsComplex(DType dtype) { return dtype == DType::kComplex64 || dtype == DType::kComplex128; }

DType IntegerLike(DType dtype, bool is_signed) {
  switch (SizeOf(dtype)) {
    case 1:
      return is_signed ? DType::kInt8 : DType::kUint8;
    case 2:
      return is_signed ? DType::kInt16 : DType::kUint16;
    case 4:
      return is_signed ? DType::kInt32 : DType::kUint32;
    default:
      return is_signed ? DType::kInt64 : DType::kUint64;
  }
}

bool IsInteger(DType dtype) {
  return dtype == IntegerLike(dtype, true) || dtype == IntegerLike(dtype, false);
}

// Calls `write` with tensors that broadcast against each other. They take the layout of an operand
// that is complete, if there is one.
Operands Map(const Step& s, absl::FunctionRef<Ref(const Refs&)> write) {
  const Operand* widest = &s[0];
  for (const Operand& x : s.operands) {
    const auto merit = [](const Operand& each) {
      return std::tuple(each.rank(), each.complete(), each.axes.size());
    };
    if (merit(x) > merit(*widest)) widest = &x;
  }
  Operand result{.dtype = s.type().dtype, .sizes = widest->sizes, .axes = widest->axes};
  if (!widest->complete()) {
    result.axes.clear();
    for (const int64_t axis : Iota(widest->rank())) {
      const bool held =
          std::ranges::any_of(s.operands, [&](const Operand& x) { return Contains(x.axes, axis); });
      if (held || !result.axes.empty()) result.axes.push_back(held ? axis : Operand::kUnit);
    }
  }
  Refs tensors;
  for (const Operand& x : s.operands) tensors.push_back(s.w.Arrange(x, result.axes));
  result.tensor = write(tensors);
  return {result};
}

Operands MapOp(const Step& s, std::string_view op, const Attrs& attrs = {}) {
  return Map(s, [&](const Refs& x) { return s.w.Op(op, x, attrs); });
}

// A string as a template's argument.
template <size_t kSize>
struct Name {
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr Name(const char (&literal)[kSize]) { std::copy_n(literal, kSize, text); }
  char text[kSize] = {};
};

template <Name kOp, Name kOnBooleans = kOp>
Operands Plain(const Step& s) {
  return MapOp(s, s[0].dtype == DType::kBool ? std::string_view(kOnBooleans.text) : kOp.text);
}

Operands Abs(const Step& s) {
  return IsComplex(s[0].dtype) ? MapOp(s, "ComplexAbs", {{"Tout", s.type().dtype}})
                               : MapOp(s, "Abs");
}

template <Name kOp, Name kOfReal>
Operands ComplexPart(const Step& s) {
  return IsComplex(s[0].dtype) ? MapOp(s, kOp.text, {{"Tout", s.type().dtype}})
                               : MapOp(s, kOfReal.text);
}

Operands Complex(const Step& s) { return MapOp(s, "Complex", {{"Tout", s.type().dtype}}); }

// An integer over zero is all ones, and leaves itself. Code that guards a division with a select
// relies on there being some answer.
template <bool kRemainder>
Operands Divide(const Step& s) {
  const DType dtype = s[0].dtype;
  const std::string_view op = kRemainder         ? "TruncateMod"
                              : IsInteger(dtype) ? "TruncateDiv"
                                                 : "RealDiv";
  if (!IsInteger(dtype) || s[1].splat.value_or(0) != 0) return MapOp(s, op);
  return Map(s, [&](const Refs& x) {
    Writer& w = s.w;
    const Ref zero = w.Number(dtype, 0);
    const Ref by_zero = w.Op("Equal", {x.at(1), zero});
    const Ref safe = w.Op(op, {x[0], w.Op("SelectV2", {by_zero, w.Number(dtype, 1), x[1]})});
    return w.Op("SelectV2", {by_zero, kRemainder ? x[0] : w.Op("Invert", {zero}), safe});
  });
}

// JAX guards the maximum of a softmax against an empty row.
Operands Maximum(const Step& s) {
  for (const size_t i : {0, 1}) {
    if (s[i].splat == -INFINITY && s[i].rank() == s[1 - i].rank()) return {s[1 - i]};
  }
  return Plain<"Maximum", "LogicalOr">(s);
}

Operands Clamp(const Step& s) {
  return Map(s, [&](const Refs& x) {
    return s.w.Op("Minimum", {s.w.Op("Maximum", {x.at(1), x.at(0)}), x.at(2)});
  });
}

// As XLA does it: NaN becomes 0, and a float that is out of range the nearest integer.
Ref Saturate(Writer& w, const Ref& x, DType from, DType to) {
  const bool is_signed = to == IntegerLike(to, true);
  const double end = std::ldexp(1, static_cast<int>(8 * SizeOf(to)) - (is_signed ? 1 : 0));
  if (from != DType::kFloat64) from = DType::kFloat32;
  const Ref wide = w.Cast(x, from);
  const Ref least = w.Number(from, is_signed ? -end : 0);
  const Ref inside = w.Op("SelectV2", {w.Op("Less", {wide, w.Number(from, end)}),
                                       w.Op("Maximum", {wide, least}), w.Number(from, 0)});
  return w.Op("SelectV2", {w.Op("GreaterEqual", {wide, w.Number(from, end)}),
                           w.Op("Invert", {w.Cast(least, to)}), w.Cast(inside, to)});
}

Operands Convert(const Step& s) {
  const DType from = s[0].dtype;
  if (IsInteger(s.type().dtype) && !IsInteger(from) && from != DType::kBool)
    return Map(s, [&](const Refs& x) { return Saturate(s.w, x[0], from, s.type().dtype); });
  Operands result = MapOp(s, "Cast", {{"DstT", s.type().dtype}});
  if (IsInteger(result[0].dtype) && SizeOf(result[0].dtype) >= sizeof(int32_t))
    result[0].elements = s[0].elements;
  return result;
}

Operands Bitcast(const Step& s) {
  const Attrs attrs = {{"type", s.type().dtype}};
  if (SizeOf(s[0].dtype) == SizeOf(s.type().dtype)) return MapOp(s, "Bitcast", attrs);
  return s.Gives(s.w.Op("Bitcast", {s.w.Full(s[0])}, attrs));
}

Operands Cbrt(const Step& s) {
  return Map(s, [&](const Refs& x) {
    const Ref root = s.w.Op("Pow", {s.w.Op("Abs", x), s.w.Number(s[0].dtype, 1.0 / 3)});
    return s.w.Op("Mul", {s.w.Op("Sign", x), root});
  });
}

// Adding a half would round the float just below one half up.
Operands RoundAwayFromZero(const Step& s) {
  return Map(s, [&](const Refs& x) {
    Writer& w = s.w;
    const Ref size = w.Op("Abs", x);
    const Ref whole = w.Op("Floor", {size});
    const Ref up = w.Op("GreaterEqual", {w.Op("Sub", {size, whole}), w.Number(s[0].dtype, 0.5)});
    return w.Op("Mul", {w.Op("Sign", x), w.Op("AddV2", {whole, w.Cast(up, s[0].dtype)})});
  });
}

// By the width or more, or by a negative amount, every bit is shifted out.
template <Name kOp, bool kKeepsSign>
Operands Shift(const Step& s) {
  return Map(s, [&](const Refs& x) {
    Writer& w = s.w;
    const DType as_unsigned = IntegerLike(s[0].dtype, false);
    const DType as = IntegerLike(s[0].dtype, kKeepsSign);
    const Ref amount = w.Cast(x.at(1), as_unsigned);
    const Ref most = w.Number(as_unsigned, static_cast<double>(8 * SizeOf(as) - 1));
    Ref shifted = w.Op(kOp.text, {w.Cast(x[0], as), w.Cast(w.Op("Minimum", {amount, most}), as)});
    if (!kKeepsSign)
      shifted = w.Op("SelectV2", {w.Op("Greater", {amount, most}), w.Number(as, 0), shifted});
    return w.Cast(shifted, s[0].dtype);
  });
}

// An integer that is ordered as the float is in IEEE's total order.
Ref TotalOrder(Writer& w, const Ref& x, DType dtype) {
  const DType as = IntegerLike(dtype, true);
  const Ref bits = w.Op("Bitcast", {x}, {{"type", as}});
  const Ref lowest = w.Number(as, -std::ldexp(1, static_cast<int>(8 * SizeOf(as) - 1)));
  const Ref flipped = w.Op("BitwiseXor", {bits, w.Op("Invert", {lowest})});
  return w.Op("SelectV2", {w.Op("Less", {bits, w.Number(as, 0)}), flipped, bits});
}

Operands Compare(const Step& s) {
  constexpr int64_t kTotalOrder = 2;
  static const std::array kOps = {"Equal",   "NotEqual",  "GreaterEqual",
                                  "Greater", "LessEqual", "Less"};
  const bool total = s.attr("compare_type").Int() == kTotalOrder;
  return Map(s, [&](Refs x) {
    for (Ref& each : x) {
      if (s[0].dtype == DType::kBool) each = s.w.Cast(each, DType::kInt32);
      if (total) each = TotalOrder(s.w, each, s[0].dtype);
    }
    return s.w.Op(kOps.at(s.attr("comparison_direction").Int()), x);
  });
}

constexpr Rule kRules[] = {
    {"abs", Abs},
    {"add", Plain<"AddV2", "LogicalOr">},
    {"and", Plain<"BitwiseAnd", "LogicalAnd">},
    {"atan2", Plain<"Atan2">},
    {"bitcast_convert", Bitcast},
    {"cbrt", Cbrt},
    {"ceil", Plain<"Ceil">},
    {"clamp", Clamp},
    {"compare", Compare},
    {"complex", Complex},
    {"convert", Convert},
    {"cosine", Plain<"Cos">},
    {"divide", Divide<false>},
    {"exponential", Plain<"Exp">},
    {"exponential_minus_one", Plain<"Expm1">},
    {"floor", Plain<"Floor">},
    {"imag", ComplexPart<"Imag", "ZerosLike">},
    {"is_finite", Plain<"IsFinite">},
    {"log", Plain<"Log">},
    {"log_plus_one", Plain<"Log1p">},
    {"logistic", Plain<"Sigmoid">},
    {"maximum", Maximum},
    {"minimum", Plain<"Minimum", "LogicalAnd">},
    {"multiply", Plain<"Mul", "LogicalAnd">},
    {"negate", Plain<"Neg">},
    {"not", Plain<"Invert", "LogicalNot">},
    {"or", Plain<"BitwiseOr", "LogicalOr">},
    {"power", Plain<"Pow">},
    {"real", ComplexPart<"Real", "Identity">},
    {"remainder", Divide<true>},
    {"round_nearest_afz", RoundAwayFromZero},
    {"round_nearest_even", Plain<"Round">},
    {"rsqrt", Plain<"Rsqrt">},
    {"select", Plain<"SelectV2">},
    {"shift_left", Shift<"LeftShift", false>},
    {"shift_right_arithmetic", Shift<"RightShift", true>},
    {"shift_right_logical", Shift<"RightShift", false>},
    {"sign", Plain<"Sign">},
    {"sine", Plain<"Sin">},
    {"sqrt", Plain<"Sqrt">},
    {"subtract", Plain<"Sub">},
    {"tan", Plain<"Tan">},
    {"tanh", Plain<"Tanh">},
    {"xor", Plain<"BitwiseXor", "NotEqual">},
};

}  // namespace

std::span<const Rule> ElementwiseRules() { return kRules; }

}  // namespace runnel::internal::stablehlo
