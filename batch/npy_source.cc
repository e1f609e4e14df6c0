#include <utility>

#include "batch/source.h"
#include "tensor_io/elements.h"
#include "tensor_io/npy.h"
#include "tensor_io/refusal.h"

namespace runnel::batch {
namespace {

class NpySource final : public Source {
 public:
  NpySource(std::unique_ptr<const DataFile> file, DType dtype)
      : file_(std::move(file)), dtype_(dtype) {
    constexpr int64_t kMaxHeaderBytes = 1 << 16;
    const std::string head = file_->Read(0, kMaxHeaderBytes);
    std::string_view rest = head;
    row_ = io::Within(file_->name(), [&] { return io::ConsumeNpyHeader(rest); });
    start_ = std::ssize(head) - std::ssize(rest);
    if (row_.shape.empty()) io::Refuse(file_->name(), " holds a scalar, not a row for each sample");
    rows_ = row_.shape[0];
    row_.shape.erase(row_.shape.begin());
    long double row_bytes = row_.item_bytes;
    for (const int64_t size : row_.shape) row_bytes *= size;
    if (row_bytes == 0) io::Refuse(file_->name(), " has empty rows");
    if (row_bytes * rows_ > file_->size() - start_) io::Refuse(file_->name(), " is truncated");
    row_bytes_ = rows_ > 0 ? static_cast<int64_t>(row_bytes) : 0;
  }

  int64_t size() const override { return rows_; }

  Sample Read(int64_t sample) const override {
    // In column-major order a row's elements lie apart.
    const int64_t piece = row_.fortran_order ? static_cast<int64_t>(row_.item_bytes) : row_bytes_;
    std::string bytes;
    for (int64_t at = 0; at < row_bytes_; at += piece)
      bytes += file_->Read(start_ + at * rows_ + sample * piece, piece);
    return {io::Convert(io::DecodeNpyData(row_, bytes), dtype_)};
  }

  Sample Kept(int64_t /*sample*/) const override { return {}; }

  std::string Where(int64_t sample) const override {
    return absl::StrCat(file_->name(), ", row ", sample);
  }

 private:
  std::unique_ptr<const DataFile> file_;
  DType dtype_;
  io::NpyHeader row_;
  int64_t start_ = 0;
  int64_t rows_ = 0;
  int64_t row_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Source> OpenNpy(std::unique_ptr<const DataFile> file, const Request& request) {
  if (request.inputs.size() != 1) {
    io::Refuse(file->name(), " holds one array, but ", request.inputs.size(),
               " inputs need data; give each as NAME=FILE");
  }
  if (!request.keep.empty()) io::Refuse(file->name(), " holds an array, with no column to keep");
  return std::make_unique<NpySource>(std::move(file), request.inputs[0].dtype);
}

}  // namespace runnel::batch
