#include "runtime/graph/pattern.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_split.h"

namespace runnel::internal {

// With `ops`, the parts are its inputs. Otherwise they are alternatives, and none means any tensor.
struct Pattern::Term {
  std::vector<std::string_view> ops = {};
  std::vector<Pattern> parts = {};
  std::function<bool(Port)> test = nullptr;
  bool open = false;  // It is Rest(), or an op whose inputs ended in that.
};

Pattern::Pattern(Term term) : term_(std::make_shared<Term>(std::move(term))) {}

Pattern::Pattern() : Pattern(Term()) {}

Pattern::Pattern(float number)
    : Pattern(Term{.test = [number](Port port) { return ConstantFloat(port) == number; }}) {}

Pattern Pattern::Rest() { return Pattern(Term{.open = true}); }

Pattern Pattern::Where(std::function<bool(Port)> test) const {
  return Pattern(Term{.parts = {*this}, .test = std::move(test)});
}

Pattern Pattern::Unshared() const {
  return Where([](Port port) { return port.node->only_reader() != nullptr; });
}

Pattern operator|(const Pattern& first, const Pattern& otherwise) {
  return Pattern(Pattern::Term{.parts = {first, otherwise}});
}

Pattern Is(std::string_view ops, std::vector<Pattern> inputs) {
  const bool open =
      !inputs.empty() && inputs.back().term_->open && inputs.back().term_->ops.empty();
  if (open) inputs.pop_back();
  return Pattern(
      Pattern::Term{.ops = absl::StrSplit(ops, '|'), .parts = std::move(inputs), .open = open});
}

Pattern About(double number) {
  return Pattern().Where([number](Port port) {
    return std::abs(ConstantFloat(port).value_or(NAN) - number) <= 1e-6 * std::abs(number);
  });
}

bool Match::Find(const Pattern& pattern, Port root) {
  guard_ = root.node->guard;
  bound_.clear();
  return Bind(pattern, root, [] { return true; });
}

Port Match::operator[](const Pattern& part) const {
  for (const auto& [term, port] : bound_) {
    if (term == part.term_.get()) return port;
  }
  return {};
}

bool Match::Bind(const Pattern& pattern, Port port, Then then) {
  if (const Port earlier = (*this)[pattern]) return earlier == port && then();
  const Pattern::Term& term = *pattern.term_;
  const auto tested = [&] { return (!term.test || term.test(port)) && then(); };
  const auto fits = [&](const Pattern& alternative) { return Bind(alternative, port, tested); };
  bound_.emplace_back(&term, port);
  if (!term.ops.empty()    ? BindOp(term, port, tested)
      : term.parts.empty() ? tested()
                           : std::ranges::any_of(term.parts, fits)) {
    return true;
  }
  bound_.pop_back();
  return false;
}

bool Match::BindOp(const Pattern::Term& term, Port port, Then then) {
  const Node& node = *port.node;
  const std::vector<Port>& inputs = node.inputs;
  if (node.op == nullptr || std::ranges::find(term.ops, node.op->name) == term.ops.end() ||
      port.index != 0 || node.stateful() || (node.guard && node.guard != guard_) ||
      (term.open ? inputs.size() < term.parts.size() : inputs.size() != term.parts.size())) {
    return false;
  }
  return BindAll(term.parts, inputs, then) ||
         ((node.flags & kCommutative) != 0 &&
          BindAll(term.parts, std::array{inputs[1], inputs[0]}, then));
}

bool Match::BindAll(std::span<const Pattern> patterns, std::span<const Port> ports, Then then) {
  if (patterns.empty()) return then();
  return Bind(patterns[0], ports[0],
              [&] { return BindAll(patterns.subspan(1), ports.subspan(1), then); });
}

std::optional<float> ConstantFloat(Port port) {
  const Value* value = port.constant();
  if (value == nullptr || port.dtype() != DType::kFloat32 || value->shape().rank() != 0)
    return std::nullopt;
  return *value->data<float>();
}

}  // namespace runnel::internal
