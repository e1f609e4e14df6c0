#include "kernels/nn/data_format.h"

#include <algorithm>
#include <numeric>

namespace runnel::internal {
namespace {

// `values`, with `each` numbers for every dimension, after the channels have moved to the end. A
// list too short for that is left for the op to refuse.
std::vector<int64_t> MoveChannelsLast(std::vector<int64_t> values, int each) {
  if (std::ssize(values) >= 2 * each) {
    std::rotate(values.begin() + each, values.begin() + 2 * each, values.end());
  }
  return values;
}

}  // namespace

absl::StatusOr<bool> IsChannelsFirst(OpBuilder& op) {
  const std::string& format = op.String("data_format");
  if (format == "NHWC" || format == "NDHWC") return false;
  if (format == "NCHW" || format == "NCDHW") return true;
  return Unsupported("data_format \"", format, "\" is not supported");
}

absl::StatusOr<Kernel> ViaChannelsLast(OpBuilder& op, std::initializer_list<Role> inputs,
                                       std::initializer_list<std::string_view> lists, Role output) {
  const auto rank = static_cast<int>(op.String("data_format").size());
  std::vector<int64_t> to_first(rank);
  std::iota(to_first.begin(), to_first.end(), 0);
  const std::vector<int64_t> to_last = MoveChannelsLast(to_first, 1);
  std::rotate(to_first.begin() + 1, to_first.end() - 1, to_first.end());

  Expansion e;
  std::vector<Expansion::Ref> moved;
  for (const Role role : inputs) {
    const int i = static_cast<int>(moved.size());
    Expansion::Ref input = Expansion::Input(i);
    if (role == Role::kImage) {
      RETURN_IF_ERROR(op.ExpectRank(i, "an image", rank));
      input = e.Transpose(input, to_last);
    } else if (role == Role::kPerDimension && op.shape(i) == Shape{rank}) {
      input = e.Op("Gather", {input, e.Ints(to_last)});
    }
    moved.push_back(input);
  }
  Attrs attrs = {{"padding", op.String("padding")},
                 {"explicit_paddings", MoveChannelsLast(op.Ints("explicit_paddings"), 2)}};
  for (const std::string_view name : lists) attrs.Set(name, MoveChannelsLast(op.Ints(name), 1));
  Expansion::Ref result = e.Op(op.op_name(), std::move(moved), std::move(attrs));
  if (output == Role::kImage) result = e.Transpose(result, to_first);
  return op.Expand(std::move(e), {result});
}

}  // namespace runnel::internal
