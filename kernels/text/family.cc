#include "kernels/op.h"

namespace runnel::internal {

OpTable CharacterOps();
OpTable ConversionOps();
OpTable ExampleOps();
OpTable HashOps();
OpTable RegexOps();
OpTable TokenOps();

std::vector<OpTable> TextFamily() {
  return {CharacterOps(), ConversionOps(), ExampleOps(), HashOps(), RegexOps(), TokenOps()};
}

}  // namespace runnel::internal
