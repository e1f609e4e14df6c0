// The errors and quirks of kernels/media. tests/oracle checks the ordinary results.

#include <string>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using namespace std::string_literals;
using ::testing::Each;
using ::testing::HasSubstr;

// One channel at 8 kHz, with `chunks` after the format.
Tensor WavFile(char bits, const std::string& chunks) {
  return Scalar("RIFF\0\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x40\x1f\0\0\x80\x3e\0\0\2\0"s + bits +
                '\0' + chunks);
}

TEST(DecodeWav, SkipsOtherChunksAndTheirPadding) {
  EXPECT_THAT(Op("DecodeWav").Outputs(2).Run(WavFile(16, "LIST\1\0\0\0x\0data\2\0\0\0\0\x40"s)),
              Yields({Floats({1, 1}, {0.5}), Scalar(8000)}));
}

TEST(DecodeWav, SaysWhatIsWrongWithAFile) {
  EXPECT_THAT(Op("DecodeWav").Run(Scalar("ID3, an MP3 file")), FailsWith(HasSubstr("not a WAV")));
  EXPECT_THAT(Op("DecodeWav").Run(WavFile(24, "")), FailsWith(HasSubstr("24 bits")));
  EXPECT_THAT(Op("DecodeWav").Run(WavFile(16, "data\4\0\0\0\0\0"s)),
              FailsWith(HasSubstr("cut short")));
}

// 254.99998 would become 254 when cast back to a byte.
TEST(ResizeBilinear, KeepsAFlatImageExact) {
  const Outcome resized = Op("ResizeBilinear", {{"half_pixel_centers", true}})
                              .Run(Of<uint8_t>({1, 2, 2, 1}, {255, 255, 255, 255}), Ints({37, 53}));
  EXPECT_THAT(std::vector(resized[0].values<float>().begin(), resized[0].values<float>().end()),
              Each(255));
}

TEST(CropAndResize, RefusesABoxOfNoImage) {
  EXPECT_THAT(Op("CropAndResize").Run(Ones({1, 2, 2, 1}), Ones({1, 4}), Ints({1}), Ints({2, 2})),
              FailsWith(HasSubstr("box_ind[0]")));
}

TEST(CropAndResize, RefusesBoxesOrIndicesOfTheWrongRankEvenIfEmpty) {
  EXPECT_THAT(
      Op("CropAndResize").Run(Ones({1, 2, 2, 1}), Ones({2, 0, 4}), Ints({0}, {}), Ints({2, 2})),
      FailsWith(HasSubstr("box_ind must be")));
  EXPECT_THAT(
      Op("CropAndResize").Run(Ones({1, 2, 2, 1}), Ones({0, 4}), Ints({2, 0}, {}), Ints({2, 2})),
      FailsWith(HasSubstr("box_ind must be")));
}

TEST(RFFT, RefusesALengthPastTheLimit) {
  EXPECT_THAT(Op("RFFT").Run(Ones({0}), Ints({1 << 30})), FailsWith(ErrorCode::kResourceExhausted));
}

}  // namespace
}  // namespace runnel::testing
