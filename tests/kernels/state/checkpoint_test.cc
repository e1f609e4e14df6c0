#include <snappy.h>

#include "formats/checkpoint/index.h"
#include "proto/checkpoint.pb.h"
#include "runnel/testing.h"
#include "tests/fixtures/scratch.h"

namespace runnel::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;

// See tools/make_fixtures.py for what it holds.
constexpr char kFolder[] = "tests/fixtures/checkpoint";

Outcome Restore(const fs::path& folder, const std::string& name, DType dtype,
                const std::string& slice = "") {
  return Op("RestoreV2", {{"dtypes", {dtype}}})
      .Run(Scalar((folder / "model").string()), Strings({name}), Strings({slice}));
}

TEST(Checkpoint, ReadsEachTypeFromItsShard) {
  EXPECT_THAT(Restore(kFolder, "words", DType::kString),
              Is(Strings({"", "two words", std::string(300, 'x')})));
  EXPECT_THAT(Restore(kFolder, "flags", DType::kBool), Is(Bools({true, false})));
  EXPECT_THAT(Restore(kFolder, "scale", DType::kFloat64), Is(Scalar(0.5)));
}

TEST(Checkpoint, JoinsAndCutsSlices) {
  EXPECT_THAT(Restore(kFolder, "split", DType::kInt32), Is(Iota({200, 3}, DType::kInt32)));
  EXPECT_THAT(Restore(kFolder, "split", DType::kInt32, "200 3 129,2:1,2"),
              Is(Ints({2, 2}, {388, 389, 391, 392})));
  EXPECT_THAT(Restore(kFolder, "flags", DType::kBool, "2 1,1"), Is(Bools({false})));
}

TEST(Checkpoint, RefusesWhatWasNotSaved) {
  EXPECT_THAT(Restore(kFolder, "absent", DType::kBool),
              FailsWith(ErrorCode::kNotFound, HasSubstr("\"absent\"")));
  EXPECT_THAT(Restore(kFolder, "scale", DType::kFloat32), FailsWith(HasSubstr("saved as float64")));
  EXPECT_THAT(Restore(kFolder, "split", DType::kInt32, "200 3 199,2:-"),
              FailsWith(HasSubstr("outside")));
}

TEST(Checkpoint, IsReadOnlyWhereTheHostAllows) {
  EXPECT_THAT(Op("RestoreV2", {{"dtypes", {DType::kBool}}})
                  .RunOnConstants(Scalar(std::string(kFolder) + "/model"), Strings({"flags"}),
                                  Strings({""})),
              FailsWith(ErrorCode::kPermissionDenied));
}

TEST(Checkpoint, NoticesAChangedOrShortShard) {
  const fs::path folder = ScratchCopy("copy", kFolder);
  std::string shard = Contents(folder / "model.data-00001-of-00002");
  shard[100] ^= 1;
  ScratchFile("copy/model.data-00001-of-00002", shard);
  EXPECT_THAT(Restore(folder, "split", DType::kInt32),
              FailsWith(AllOf(HasSubstr("data-00001"), HasSubstr("checksum"))));
  fs::resize_file(folder / "model.data-00001-of-00002", 10);
  EXPECT_THAT(Restore(folder, "split", DType::kInt32), FailsWith(HasSubstr("truncated")));
}

TEST(Checkpoint, GivesTheRightAnswerOrNoneForAnyChangedIndexByte) {
  const fs::path folder = ScratchCopy("copy", kFolder);
  const std::string index = Contents(folder / "model.index");
  for (size_t i = 0; i < index.size(); ++i) {
    std::string changed = index;
    changed[i] = static_cast<char>(~changed[i]);
    ScratchFile("copy/model.index", changed);
    EXPECT_THAT(Restore(folder, "scale", DType::kFloat64),
                ::testing::AnyOf(Is(Scalar(0.5)), FailsWith(HasSubstr("model.index"))))
        << i;
  }
}

// Writes an index with Snappy blocks, as older TensorFlow did. Every size is below 128, and so is
// its own varint.
class SnappyIndex {
 public:
  using Entries = std::vector<std::pair<std::string, std::string>>;

  static std::string Of(const Entries& entries) {
    SnappyIndex index;
    const std::string data = index.AddBlock(entries);
    std::string footer = std::string(2, '\0') + index.AddBlock({{"~", data}});
    footer.resize(40);
    return index.file_ + footer + "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
  }

 private:
  // Returns the block's offset and size.
  std::string AddBlock(const Entries& entries) {
    std::string block;
    for (const auto& [key, value] : entries) {
      block += std::string{0, static_cast<char>(key.size()), static_cast<char>(value.size())} +
               key + value;
    }
    block += {0, 0, 0, 0, 1, 0, 0, 0};
    std::string packed;
    snappy::Compress(block.data(), block.size(), &packed);
    const std::string handle = {static_cast<char>(file_.size()), static_cast<char>(packed.size())};
    packed += '\1';
    const uint32_t crc = internal::MaskedCrc(absl::ComputeCrc32c(packed));
    file_ += packed + std::string(reinterpret_cast<const char*>(&crc), sizeof(crc));
    return handle;
  }

  std::string file_;
};

// A checkpoint with the float32 vector "w" at `offset` of a sparse file.
fs::path WriteCheckpoint(const Tensor& weights, int64_t offset) {
  const std::string_view bytes(static_cast<const char*>(weights.data()), weights.bytes());
  std::ofstream(ScratchPath("model.data-00000-of-00001"), std::ios::binary).seekp(offset) << bytes;
  proto::BundleHeaderProto header;
  header.set_num_shards(1);
  proto::BundleEntryProto entry;
  entry.set_dtype(proto::DT_FLOAT);
  entry.mutable_shape()->add_dim()->set_size(weights.shape()[0]);
  entry.set_offset(offset);
  entry.set_size(std::ssize(bytes));
  entry.set_crc32c(internal::MaskedCrc(absl::ComputeCrc32c(bytes)));
  return ScratchFile("model.index", SnappyIndex::Of({{"", header.SerializeAsString()},
                                                     {"w", entry.SerializeAsString()}}))
      .parent_path();
}

TEST(Checkpoint, ReadsSnappyBlocksAndOffsetsAbove4GiB) {
  const Tensor weights = Random({100'000});
  for (const int64_t misalignment : {0, 1}) {
    const fs::path folder = WriteCheckpoint(weights, (int64_t{5} << 30) + misalignment);
    const Outcome restored = Restore(folder, "w", DType::kFloat32);
    fs::remove_all(folder);
    EXPECT_THAT(restored, Is(weights));
  }
}

TEST(OneFileCheckpoint, IsReadByTheFirstSaversOps) {
  Graph g;
  const auto path = g.Input("path", DType::kString);
  const auto word = g.Op("Restore", {path, Scalar("word")}, {{"dt", DType::kString}});
  const auto part =
      g.Op("RestoreSlice", {path, Scalar("numbers"), Scalar("3 1,2")}, {{"dt", DType::kFloat32}});
  EXPECT_THAT(g.Run({{path, Scalar("tests/fixtures/one_file/whole.ckpt")}}, {word, part}),
              Yields({Scalar("text"), Floats({11, 12})}));
}

TEST(OneFileCheckpoint, ItsSaverNamesShardsAndWritesNoFile) {
  EXPECT_THAT(Op("ShardedFilespec").Run(Scalar("a"), Scalar(2)), Is(Scalar("a-?????"
                                                                           "-of-00002")));
  Graph g;
  const auto save = g.Op("SaveSlices", {Scalar("a"), Strings({"x"}), Strings({""}), Floats({1})});
  EXPECT_THAT(g.Run({}, {}, {save}), FailsWith(HasSubstr("may not write files")));
}

}  // namespace
}  // namespace runnel::testing
