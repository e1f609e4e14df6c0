#ifndef RUNNEL_RUNTIME_LOWER_POST_ORDER_H_
#define RUNNEL_RUNTIME_LOWER_POST_ORDER_H_

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/status.h"

namespace runnel::internal {

// A depth-first walk that keeps its own stack, so that a deep graph cannot overflow the thread's.
class PostOrder {
 public:
  struct Visitor {
    virtual absl::StatusOr<std::vector<int>> Needs(int vertex) = 0;
    virtual absl::Status Finish(int vertex) = 0;
    virtual std::string NameOf(int vertex) const = 0;

   protected:
    ~Visitor() = default;
  };

  // Finishes `root` after everything that it needs. No vertex is finished twice, over all calls.
  absl::Status Walk(int root, Visitor& visitor) {
    std::vector<std::pair<int, std::vector<int>>> stack = {{-1, {root}}};
    for (;;) {
      auto& [vertex, needs] = stack.back();
      if (needs.empty()) {
        if (vertex < 0) return absl::OkStatus();
        RETURN_IF_ERROR(visitor.Finish(vertex));
        finished_[vertex] = true;
        stack.pop_back();
        continue;
      }
      const int next = needs.back();
      needs.pop_back();
      if (const auto [entry, first] = finished_.try_emplace(next, false); first) {
        ASSIGN_OR_RETURN(std::vector<int> more, visitor.Needs(next));
        std::ranges::reverse(more);
        stack.emplace_back(next, std::move(more));
      } else if (!entry->second) {
        return Invalid("the graph has a cycle through \"", visitor.NameOf(next),
                       "\" that is no loop");
      }
    }
  }

  void Skip(int vertex) { finished_[vertex] = true; }

 private:
  absl::flat_hash_map<int, bool> finished_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_LOWER_POST_ORDER_H_
