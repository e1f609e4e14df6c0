// Fusions leave a Reshape on either side of them. Two in a row become one or none here, once, and
// not each time that a shape is bound.
//
//   Reshape(Reshape(x))   =>   Reshape(x)

#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {

absl::Status ShortenReshapes(Graph& graph, Environment& environment) {
  const auto reshapes = [](Port port) { return (port.node->flags & kReshapes) != 0; };
  const Pattern inner = Pattern().Where(reshapes);
  return Rewrite(graph, environment, Is("Reshape", {inner, Pattern()}).Where(reshapes),
                 [&](Rewriter& m) { return m.Reshape(m[inner], *m.root().types[0].sizes()); });
}

}  // namespace runnel::internal
