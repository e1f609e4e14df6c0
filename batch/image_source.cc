#include <algorithm>
#include <utility>

#include "batch/source.h"
#include "tensor_io/files.h"
#include "tensor_io/image_reader.h"
#include "tensor_io/refusal.h"

namespace runnel::batch {
namespace {

namespace fs = std::filesystem;

// Hidden files and folders are a file manager's, such as the "._cat.jpg" that macOS leaves.
std::vector<std::string> ListImages(const fs::path& folder, const io::ReadOptions& options) {
  std::vector<std::string> images;
  std::vector<std::string> others;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory() || entry->is_symlink()) {
      (io::HasImageExtension(entry->path()) ? images : others).push_back(entry->path());
    }
  }
  if (images.empty()) io::Refuse(folder.string(), " has no JPEG, PNG, GIF or BMP file");
  if (!others.empty()) {
    options.note(
        absl::StrCat("left out as not JPEG, PNG, GIF or BMP: ", std::ranges::min(others),
                     others.size() > 1 ? absl::StrCat(" and ", others.size() - 1, " more") : ""));
  }
  std::ranges::sort(images);
  return images;
}

class ImageSource final : public Source {
 public:
  ImageSource(std::vector<std::string> paths, io::ImageReader reader, size_t kept)
      : paths_(std::move(paths)), reader_(std::move(reader)), kept_(kept) {}

  int64_t size() const override { return std::ssize(paths_); }

  Sample Read(int64_t sample) const override {
    return {reader_.Read(io::ReadFile(paths_[sample]))};
  }

  Sample Kept(int64_t sample) const override {
    Sample kept(kept_, Tensor::Scalar(paths_[sample]));
    return kept;
  }

  std::string Where(int64_t sample) const override { return paths_[sample]; }

 private:
  std::vector<std::string> paths_;
  io::ImageReader reader_;
  size_t kept_;
};

}  // namespace

std::unique_ptr<Source> OpenImages(const fs::path& path, const Request& request) {
  if (request.inputs.size() != 1) {
    io::Refuse(path.string(), " holds images for one input, but ", request.inputs.size(),
               " need data; give each as NAME=FILE");
  }
  for (const std::string& name : request.keep) {
    if (name != kImageColumn)
      io::Refuse("images have no column \"", name, "\", but only \"", kImageColumn, "\"");
  }
  TensorInfo sample = request.inputs[0];
  if (sample.shape) sample.shape->erase(sample.shape->begin());
  std::vector<std::string> paths =
      fs::is_directory(path) ? ListImages(path, request.options) : std::vector{path.string()};
  return std::make_unique<ImageSource>(std::move(paths), io::ImageReader(sample, request.options),
                                       request.keep.size());
}

}  // namespace runnel::batch
