// The tensors of a Batcher's requests: which may be joined, joining them, and cutting the results.

#ifndef RUNNEL_RUNTIME_BATCH_ROWS_H_
#define RUNNEL_RUNTIME_BATCH_ROWS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "core/value.h"
#include "runnel/tensor.h"

namespace runnel::internal {

class BatchRows {
 public:
  using Tensors = std::span<const Tensor>;

  // `declared` has the model's shape for each feed.
  BatchRows(std::span<const PartialShape> declared, Allocator* allocator);

  // Whether the model leaves the first size of any feed open.
  bool possible() const;

  // The rows of a request. 0 if it has none, or no single number of them.
  int64_t Count(Tensors inputs) const;

  // For requests that have rows.
  bool Agree(Tensors a, Tensors b) const;
  absl::StatusOr<std::vector<Tensor>> Join(std::span<const Tensors> requests) const;

  static bool AllHave(Tensors outputs, int64_t rows);

  // Copies `count` rows of each of `joined`, from row `first` on. See Callable::Run() for
  // `outputs`.
  absl::Status Cut(Tensors joined, int64_t first, int64_t count, Tensors inputs,
                   std::vector<Tensor>& outputs) const;

 private:
  bool HasRows(Tensors inputs, size_t i) const { return open_[i] && !inputs[i].shape().empty(); }

  std::vector<bool> open_;  // By feed.
  Allocator* allocator_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_BATCH_ROWS_H_
