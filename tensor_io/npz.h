// NumPy's .npz format: a zip archive of .npy files.

#ifndef RUNNEL_TENSOR_IO_NPZ_H_
#define RUNNEL_TENSOR_IO_NPZ_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runnel/tensor.h"

namespace runnel::io {

class NpzArchive {
 public:
  static bool Recognizes(std::string_view bytes) { return bytes.starts_with("PK\x03\x04"); }

  // `bytes` outlive the archive. Throws if they hold no array.
  explicit NpzArchive(std::string_view bytes);

  std::vector<std::string> Names() const;

  // `name` is one of Names().
  Tensor Read(const std::string& name) const;

 private:
  struct Member {
    uint64_t method;
    uint64_t crc;
    uint64_t packed_size;
    uint64_t size;
    uint64_t offset;
  };

  std::string_view bytes_;
  std::map<std::string, Member> members_;
};

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_NPZ_H_
