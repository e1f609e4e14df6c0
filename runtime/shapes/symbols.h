#ifndef RUNNEL_RUNTIME_SHAPES_SYMBOLS_H_
#define RUNNEL_RUNTIME_SHAPES_SYMBOLS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "core/shape.h"
#include "runtime/shapes/size.h"

namespace runnel::internal {

// What one graph knows of the sizes that it does not know. Each label in its types stands for a
// Size, and equal Sizes have one label.
//
// A symbol may have an example: its value for the inputs at hand. Then a question that has no
// answer in general is answered as for the example, and that answer becomes a condition, which
// other inputs must meet to use the graph. So a mask is taken to be as long as its tokens, though
// the model would also let it broadcast.
class Symbols {
 public:
  // A size as it stands in a Shape. An unknown one gets a fresh symbol.
  int64_t Label(const Size& size);
  Shape Label(const Sizes& sizes);

  // The reverse, with each symbol that has since been solved for replaced. -1 is unknown.
  Size Read(int64_t label) const;
  Sizes Read(const Shape& shape) const;
  Size Resolve(const Size& size) const;

  // The symbol that `label` was made for, if it was for one and no more.
  std::optional<int> SymbolOf(int64_t label) const;

  std::optional<int64_t> Example(const Size& size) const;
  void SetExample(int symbol, int64_t example) { symbols_[symbol].example = example; }

  // Whether the two are sure to be equal, given the conditions.
  bool Equal(const Size& a, const Size& b);
  // Whether a >= b, if the conditions settle it.
  std::optional<bool> AtLeast(const Size& a, const Size& b);

  // None of them may be negative.
  Sizes conditions() const { return {conditions_.begin(), conditions_.end()}; }

  // After this, no more conditions are added.
  void ForgetExamples();

 private:
  struct Entry {
    std::optional<int64_t> example;
    std::optional<Size> solution;  // In earlier symbols that have none.
  };

  std::vector<Entry> symbols_;
  std::vector<Size> labelled_;
  std::map<Size, int64_t> labels_;
  std::set<Size> conditions_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_SHAPES_SYMBOLS_H_
