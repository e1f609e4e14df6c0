#include <utility>

#include "batch/dataset.h"
#include "batch/source.h"
#include "tensor_io/files.h"
#include "tensor_io/refusal.h"
#include "tensor_io/table.h"

namespace runnel::batch {
namespace {

class TableSource final : public Source {
 public:
  TableSource(std::unique_ptr<const DataFile> file, const Request& request)
      : file_(std::move(file)),
        table_(file_->reader(), io::Extension(file_->path()), request.inputs, request.keep),
        inputs_(request.inputs) {
    for (const std::string& note : table_.notes())
      request.options.note(absl::StrCat(file_->name(), ": ", note));
    if (!table_.is_vector()) return;
    vector_ = Tensor(inputs_[0].dtype, {table_.columns(0)});
    io::Within(absl::StrCat("line ", table_.LineOf(0)), [&] { table_.Read(0, {&vector_, 1}, 0); });
  }

  int64_t size() const override { return table_.is_vector() ? table_.columns(0) : table_.rows(); }

  Sample Read(int64_t sample) const override {
    if (table_.is_vector()) return {RowOf(vector_, sample)};
    Sample tensors;
    tensors.reserve(inputs_.size());
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const int64_t columns = table_.columns(i);
      tensors.emplace_back(inputs_[i].dtype, std::vector<int64_t>(columns > 1 ? 1 : 0, columns));
    }
    table_.Read(sample, tensors, 0);
    return tensors;
  }

  Sample Kept(int64_t sample) const override { return table_.Kept(sample); }

  std::string Where(int64_t sample) const override {
    return absl::StrCat(file_->name(), ", line ", table_.LineOf(table_.is_vector() ? 0 : sample));
  }

 private:
  std::unique_ptr<const DataFile> file_;
  io::Table table_;
  std::vector<TensorInfo> inputs_;
  Tensor vector_;  // All the samples, if the table is a vector.
};

}  // namespace

std::unique_ptr<Source> OpenTable(std::unique_ptr<const DataFile> file, const Request& request) {
  const std::string name = file->name();
  return io::Within(name, [&] { return std::make_unique<TableSource>(std::move(file), request); });
}

}  // namespace runnel::batch
