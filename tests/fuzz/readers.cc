// Fuzz targets for the readers of each format.

#include <unistd.h>

#include <filesystem>

#include "absl/strings/str_split.h"
#include "formats/checkpoint/reader.h"
#include "formats/tensor_decoder.h"
#include "google/protobuf/text_format.h"
#include "proto/checkpoint.pb.h"
#include "proto/graph.pb.h"
#include "runtime/import/graph_def.h"
#include "runtime/import/meta_graph.h"
#include "tensor_io/csv.h"
#include "tensor_io/json.h"
#include "tensor_io/npy.h"
#include "tensor_io/npz.h"
#include "tensor_io/text.h"
#include "tests/fixtures/scratch.h"
#include "tests/fuzz/targets.h"
#include "tests/oracle/cases.h"

namespace runnel::testing {
namespace {

using namespace std::string_literals;
using Seeds = std::vector<std::string>;

Seeds Arrays() {
  Seeds seeds;
  for (const auto& file : std::filesystem::directory_iterator("tests/fixtures/arrays"))
    seeds.push_back(Contents(file));
  return seeds;
}

void ReadArray(std::string_view bytes) {
  if (!io::NpzArchive::Recognizes(bytes)) {
    io::EncodeNpy(io::DecodeNpy(bytes));
    return;
  }
  const io::NpzArchive archive(bytes);
  for (const std::string& name : archive.Names()) archive.Read(name);
}

Seeds Tables() {
  return {"1,2\n3,4\n",
          "Title\r\n\r\nx;y\r\n1,5;2,5\r\n",
          ",0,1\n0,1.5,2\n1,3,4\n",
          "sep=|\n1|nan\n",
          "# c\n1 2\n3\t4",
          "x,z\n\"a,\"\"b\"\"\",c\n",
          "\xFF\xFE"
          "1\0,\0"
          "2\0"s,
          "{\"x\": [[1, NaN], [true, \"3\"]]}",
          "[{\"b64\": \"YQ==\"}, \"b\"]"};
}

void ReadTable(std::string_view bytes) {
  const std::string text = io::DecodeText(bytes);
  const std::optional<Sizes> shapes[] = {std::nullopt, Sizes{}, Sizes{-1}, Sizes{-1, 1},
                                         Sizes{-1, 1, 2}};
  for (const DType dtype : {DType::kFloat32, DType::kInt8, DType::kString}) {
    const TensorInfo input{"x", "x", dtype, shapes[bytes.size() % std::size(shapes)]};
    for (const std::vector<TensorInfo>& inputs :
         {std::vector{input}, std::vector{input, TensorInfo{"z", "z", DType::kString}}}) {
      for (const char* extension : {".csv", ".txt"})
        Try([&] { io::EncodeCsv(io::DecodeCsv(text, extension, inputs)[0], ','); });
      Try([&] { io::EncodeJson(io::DecodeJson(text, inputs)[0]); });
    }
  }
}

Seeds Constants() {
  Seeds seeds = {
      "\x08\x07\x12\x04\x12\x02\x08\x02\x22\x05\x01\x02"
      "abc"};  // Strings as content.
  for (const Tensor& tensor :
       {Floats({1, 2}), Strings({"a", "bc"}), Bools({true}), Iota({2, 3}, DType::kFloat16),
        Iota({40}, DType::kInt64), Iota({2}, DType::kComplex64)}) {
    proto::AttrValue value;
    if (google::protobuf::TextFormat::ParseFromString(Attribute(tensor).text(), &value))
      seeds.push_back(value.tensor().SerializeAsString());
  }
  return seeds;
}

void ReadConstant(std::string_view bytes) {
  proto::TensorProto tensor;
  // A large fill is never decoded whole.
  if (tensor.ParseFromString(bytes) && !internal::TensorDecoder::IsLargeFill(tensor))
    internal::TensorDecoder().Decode(tensor).IgnoreError();
}

// An input is an index's first block and a shard. Their checksums are then made right.
constexpr std::string_view kSeparator = "<shard>";

Seeds Checkpoints() {
  Seeds seeds;
  for (const std::string prefix :
       {"checkpoint/model", "saved_v1/variables/variables", "saved_v2/variables/variables"}) {
    const std::string index = Contents("tests/fixtures/" + prefix + ".index");
    const std::string plain = Contents("tests/fixtures/" + prefix + ".data-00000-of-00001");
    const std::string shard =
        plain.empty() ? Contents("tests/fixtures/" + prefix + ".data-00000-of-00002") : plain;
    std::string_view footer = std::string_view(index).substr(index.size() - 48);
    const size_t block_end = *internal::ConsumeVarint(footer) - 4;  // Without its checksum.
    seeds.push_back(index);
    seeds.push_back(index.substr(0, block_end).append(kSeparator).append(shard));
  }
  return seeds;
}

// A table whose one block of data, with its compression byte, is `block`.
std::string TableAround(std::string_view block) {
  std::string file;
  const auto append = [&](std::string_view bytes) {
    std::string handle;
    internal::AppendVarint(file.size(), handle);
    internal::AppendVarint(bytes.size() - 1, handle);
    internal::AppendFixed32(internal::MaskedCrc(absl::ComputeCrc32c(bytes)), file += bytes);
    return handle;
  };
  const std::string data = append(block);
  std::string footer =
      "\0\0"s + append("\0\0"s + static_cast<char>(data.size()) + data + std::string(5, '\0'));
  footer.resize(40);
  return file + footer + "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
}

uint32_t ChecksumOf(const proto::BundleEntryProto& entry, std::string_view shard) {
  std::string_view bytes =
      shard.substr(std::min<size_t>(entry.offset(), shard.size()), entry.size());
  std::string lengths;
  double count = entry.dtype() == proto::DT_STRING ? 1 : 0;
  for (const auto& dim : entry.shape().dim()) count *= static_cast<double>(dim.size());
  for (int i = 0; i < count && !bytes.empty(); ++i)
    internal::AppendFixed32(internal::ConsumeVarint(bytes).value_or(0), lengths);
  return internal::MaskedCrc(absl::ExtendCrc32c(absl::ComputeCrc32c(lengths), bytes));
}

void ReadCheckpoint(std::string_view bytes) {
  internal::ParseCheckpointIndex(bytes).IgnoreError();
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(bytes, absl::MaxSplits(kSeparator, 1));
  if (parts.first.empty()) return;
  const auto index = internal::ParseCheckpointIndex(TableAround(parts.first));
  if (!index.ok()) return;
  std::map<std::string, std::string> entries(index->begin(), index->end());
  for (auto& [key, value] : entries) {
    proto::BundleEntryProto entry;
    if (!entry.ParseFromString(value)) continue;
    entry.set_crc32c(ChecksumOf(entry, parts.second));
    value = entry.SerializeAsString();
  }
  entries[""] = "\x08\x01";  // One shard.
  const std::string prefix =
      std::filesystem::temp_directory_path() / ("fuzz" + std::to_string(getpid()));
  const std::map<std::string, std::string> files = {
      {prefix + ".index", internal::EncodeCheckpointIndex(entries)},
      {prefix + ".data-00000-of-00001", std::string(parts.second)}};
  for (const auto& [path, content] : files) std::ofstream(path, std::ios::binary) << content;
  internal::FileAccess access;
  access.Allow(prefix);
  if (auto checkpoint = internal::Checkpoint::Open(prefix, &access, nullptr); checkpoint.ok()) {
    for (const auto& [key, value] : entries) {
      for (const char* slice : {"", "200 3 100,50:1,2", "3 1,2"})
        checkpoint->Read(key, slice).IgnoreError();
    }
  }
  for (const auto& [path, content] : files) std::filesystem::remove(path);
}

// An input is the table's one block, whose checksum is then made right.
Seeds OneFileCheckpoints() {
  Seeds seeds;
  for (const std::string name : {"whole.ckpt", "parts-00000-of-00002"}) {
    const auto table = internal::ParseCheckpointIndex(Contents("tests/fixtures/one_file/" + name));
    const std::string plain = internal::EncodeCheckpointIndex({table->begin(), table->end()});
    std::string_view footer = std::string_view(plain).substr(plain.size() - 48);
    seeds.push_back(plain.substr(0, *internal::ConsumeVarint(footer) - 4));
  }
  return seeds;
}

void ReadOneFileCheckpoint(std::string_view block) {
  if (block.empty()) return;
  const std::string path =
      std::filesystem::temp_directory_path() / ("fuzz" + std::to_string(getpid()) + ".ckpt");
  std::ofstream(path, std::ios::binary) << TableAround(block);
  internal::FileAccess access;
  access.Allow(path);
  if (auto checkpoint = internal::Checkpoint::Open(path, &access, nullptr); checkpoint.ok()) {
    for (const char* name : {"numbers", "word"}) {
      for (const char* slice : {"", "3 1,2"}) checkpoint->Read(name, slice).IgnoreError();
    }
  }
  std::filesystem::remove(path);
}

// An input is an object graph, in place of the one that a model has.
constexpr char kObjects[] = "tests/fixtures/objects/keras/saved_model.pb";

proto::SavedModel SavedModelAt(const std::string& path) {
  proto::SavedModel saved;
  if (!saved.ParseFromString(Contents(path))) saved.add_meta_graphs();
  return saved;
}

Seeds ObjectGraphs() {
  Seeds seeds;
  for (const char* path : {kObjects, "tests/fixtures/objects/functions/saved_model.pb"})
    seeds.push_back(SavedModelAt(path).meta_graphs(0).object_graph_def().SerializeAsString());
  return seeds;
}

void ReadObjectGraph(std::string_view bytes) {
  static const proto::SavedModel original = SavedModelAt(kObjects);
  proto::SavedModel saved = original;
  if (saved.mutable_meta_graphs(0)->mutable_object_graph_def()->ParseFromString(bytes))
    internal::ImportSavedModel(saved, kObjects, {}).IgnoreError();
}

Seeds Modules() {
  Seeds seeds;
  for (const OracleCase& c : ReadOracleCases()) {
    proto::GraphDef graph;
    if (c.op == "XlaCallModule" && graph.ParseFromString(c.graph))
      seeds.push_back(graph.node().rbegin()->attr(0).value().s());
  }
  return seeds;
}

// The graph target goes on to run such modules.
void ReadModule(std::string_view bytes) {
  proto::GraphDef graph;
  proto::NodeDef& node = *graph.add_node();
  node.set_op("XlaCallModule");
  proto::AttrEntry& attr = *node.add_attr();
  attr.set_key("module");
  attr.mutable_value()->set_s(bytes);
  internal::ImportGraphDef(graph).IgnoreError();
}

void Feed(const Session& session, std::string_view bytes) {
  session.Run({{"x", Scalar(std::string(bytes))}});
}

Seeds Sounds() {
  return {
      "RIFF\x2C\0\0\0WAVEfmt \x10\0\0\0\1\0\2\0\x40\x1F\0\0\0\x7D\0\0\4\0\x10\0data\x08\0\0\0\1\0\2\0\3\0\4\0"s,
      "RIFF\x34\0\0\0WAVEfmt \x12\0\0\0\1\0\1\0\x40\x1F\0\0\x80\x3E\0\0\2\0\x10\0\0\0LIST\2\0\0\0abdata\4\0\0\0\1\0\2\0"s};
}

void ReadSound(std::string_view bytes) {
  static const Session session = [] {
    Graph g;
    g.Op("DecodeWav", {g.Input("x", DType::kString)});
    g.Op("DecodeWav", {"x"}, {{"desired_channels", 3}, {"desired_samples", 5}});
    return g.Load({.runtime = FuzzRuntime()});
  }();
  Feed(session, bytes);
}

// Features "f", "i" and "s", with a float, two integers and a string.
Seeds Examples() {
  return {
      "\x0A\x27\x0A\x0D\x0A\x01"
      "f\x12\x08\x12\x06\x0A\x04\0\0\x80\x3F\x0A\x0B\x0A\x01i\x12\x06\x1A\x04\x0A\x02\1\2\x0A\x09\x0A\x01s\x12\x04\x0A\x02\x0A\0"s};
}

void ReadExample(std::string_view bytes) {
  static const Session session = [] {
    Graph g;
    const auto batch = g.Op("Pack", {g.Input("x", DType::kString), "x"});
    g.Op("ParseExampleV2",
         {batch, Strings({}), Strings({"i"}), Strings({"f"}), Strings({"s"}), Scalar(0.0F)},
         {{"num_sparse", 1},
          {"sparse_types", Attribute::List({DType::kInt64})},
          {"dense_shapes", Attribute::List({Attribute::Shape({-1, 1})})},
          {"ragged_value_types", Attribute::List({DType::kString})},
          {"ragged_split_types", Attribute::List({DType::kInt32})}});
    return g.Load({.runtime = FuzzRuntime()});
  }();
  Feed(session, bytes);
}

}  // namespace

std::map<std::string, FuzzTarget> ReaderTargets() {
  return {{"checkpoint", {Checkpoints, ReadCheckpoint}},
          {"constant", {Constants, ReadConstant}},
          {"csv", {Tables, ReadTable}},
          {"example", {Examples, ReadExample}},
          {"npy", {Arrays, ReadArray}},
          {"objects", {ObjectGraphs, ReadObjectGraph}},
          {"one_file", {OneFileCheckpoints, ReadOneFileCheckpoint}},
          {"stablehlo", {Modules, ReadModule}},
          {"wav", {Sounds, ReadSound}}};
}

}  // namespace runnel::testing
