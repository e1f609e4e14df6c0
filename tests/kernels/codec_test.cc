// The errors and limits of kernels/codec. tests/oracle checks the pixels.

#include <string>

#include "runnel/testing.h"
#include "tests/fixtures/scratch.h"

namespace runnel::testing {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;

std::string Encoded(const char* op, bool progressive = false) {
  const Outcome file = Op(op, {{"progressive", progressive}}).Run(Iota({8, 8, 3}, DType::kUint8));
  return file[0].values<std::string>()[0];
}

// A JPEG file whose header claims a square of 256 * `blocks` pixels a side.
std::string Enlarged(std::string file, char blocks) {
  const size_t frame = std::min(file.find("\xFF\xC0"), file.find("\xFF\xC2"));
  return file.replace(frame + 5, 4, {blocks, 0, blocks, 0});
}

// One frame of `size`, which is four bytes, with the data of one black pixel.
std::string Gif(const std::string& size) {
  return "GIF89a\1\0\1\0\x80\0\0\0\0\0\xFF\xFF\xFF,\0\0\0\0"s + size + "\0\2\2\x44\1\0;"s;
}

Outcome DecodeInLittleMemory(const std::string& file, int ratio = 1) {
  Graph g;
  const auto image = g.Op("DecodeJpeg", {g.Input("file", DType::kString)}, {{"ratio", ratio}});
  const Session session = g.Load({.runtime = Runtime({.threads = 1, .memory_limit = 16 << 20})});
  return TryRun(session, {{"file", Scalar(file)}}, {image});
}

TEST(DecodeImage, SaysWhatElseTheBytesAre) {
  EXPECT_THAT(Op("DecodeImage").Run(Scalar("")), FailsWith(HasSubstr("empty")));
  EXPECT_THAT(Op("DecodeImage").Run(Scalar("/9j/4AAQ")), FailsWith(HasSubstr("\"/9j/4AAQ\"")));
  EXPECT_THAT(Op("DecodeImage").Run(Scalar("RIFF....WEBPVP8 ")), FailsWith(HasSubstr("WebP")));
}

TEST(DecodeImage, RefusesAFileThatIsCutShortAndPrintsNothing) {
  for (const std::string& file : {Encoded("EncodeJpeg"), Encoded("EncodePng"), Gif("\1\0\1\0"s)}) {
    ASSERT_THAT(Op("DecodeImage").Run(Scalar(file)), Succeeds());
    ::testing::internal::CaptureStderr();
    for (size_t size = 8; size + 1 < file.size(); size += 3) {
      EXPECT_THAT(Op("DecodeImage").Run(Scalar(file.substr(0, size))),
                  FailsWith(ErrorCode::kInvalidArgument));
    }
    EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  }
}

TEST(DecodeImage, RefusesAnEnormousImageWithNoMemoryLimit) {
  EXPECT_THAT(Op("DecodeImage").Run(Scalar(Enlarged(Encoded("EncodeJpeg"), '\xF0'))),
              FailsWith(HasSubstr("too large")));
  EXPECT_THAT(Op("DecodeImage").Run(Scalar(Gif("\xFF\xFF\xFF\xFF"))),
              FailsWith(HasSubstr("too large")));
}

TEST(DecodeJpeg, StaysWithinTheMemoryLimit) {
  EXPECT_THAT(DecodeInLittleMemory(Enlarged(Encoded("EncodeJpeg"), 16)),
              FailsWith(ErrorCode::kResourceExhausted));
}

TEST(DecodeJpeg, CountsTheCoefficientsOfAProgressiveFile) {
  EXPECT_THAT(DecodeInLittleMemory(Enlarged(Encoded("EncodeJpeg"), 16), 8), Succeeds());
  EXPECT_THAT(DecodeInLittleMemory(Enlarged(Encoded("EncodeJpeg", true), 16), 8),
              FailsWith(ErrorCode::kResourceExhausted));
}

TEST(DecodeJpeg, RecoversAFileThatLacksItsEndIfAsked) {
  const std::string file = Encoded("EncodeJpeg");
  EXPECT_THAT(Op("DecodeJpeg", {{"try_recover_truncated", true}})
                  .Run(Scalar(file.substr(0, file.size() - 2))),
              Is(Op("DecodeJpeg").Run(Scalar(file))[0]));
}

TEST(DecodeAndCropJpeg, RefusesAWindowOutsideTheImage) {
  EXPECT_THAT(Op("DecodeAndCropJpeg").Run(Scalar(Encoded("EncodeJpeg")), Ints({4, 0, 5, 8})),
              FailsWith(HasSubstr("not within the image, [8,8]")));
}

TEST(ReadFile, ReadsAFedPathAndNoOther) {
  Graph g;
  const auto fed = g.Op("ReadFile", {g.Input("path", DType::kString)});
  const auto other = g.Op("ReadFile", {Scalar(ScratchFile("secret", "b").string())});
  const Session session = g.Load();
  const Tensor path = Scalar(ScratchFile("picture", "a").string());
  EXPECT_THAT(TryRun(session, {{"path", path}}, {fed}), Is(Scalar("a")));
  EXPECT_THAT(TryRun(session, {}, {other}), FailsWith(ErrorCode::kPermissionDenied));
}

}  // namespace
}  // namespace runnel::testing
