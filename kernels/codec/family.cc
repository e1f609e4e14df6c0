#include "kernels/op.h"

namespace runnel::internal {

OpTable DecodeOps();
OpTable EncodeOps();
OpTable FileOps();

std::vector<OpTable> CodecFamily() { return {DecodeOps(), EncodeOps(), FileOps()}; }

}  // namespace runnel::internal
