#include "formats/wav.h"

#include <algorithm>

#include "kernels/op.h"

namespace runnel::internal {
namespace {

// Missing samples are silence, and missing channels repeat the last.
absl::StatusOr<Kernel> DecodeWav(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "contents", 0));
  const int64_t wanted_frames = op.Int("desired_samples");
  const int64_t wanted_channels = op.Int("desired_channels");
  const bool fixed = wanted_frames != -1 && wanted_channels != -1;
  fixed ? op.Output(0, {wanted_frames, wanted_channels}) : op.Dynamic(0);
  op.Output(1, {});
  return [=](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const Wav wav, ParseWav(*call.in<std::string>(0)));
    const int64_t frames = wanted_frames == -1 ? wav.frames() : wanted_frames;
    const int64_t channels = wanted_channels == -1 ? wav.channels : wanted_channels;
    ASSIGN_OR_RETURN(float* const out,
                     fixed ? call.out<float>(0) : call.Allocate<float>(0, {frames, channels}));
    const int64_t present = std::min(frames, wav.frames());
    for (int64_t c = 0; c < channels && present > 0; ++c) {
      const int64_t source = std::min<int64_t>(c, wav.channels - 1);
      for (int64_t f = 0; f < present; ++f) out[f * channels + c] = wav.At(f, source);
    }
    std::fill(out + present * channels, out + frames * channels, 0);
    *call.out<int32_t>(1) = static_cast<int32_t>(wav.sample_rate);
    return absl::OkStatus();
  };
}

constexpr OpDef kOps[] = {
    {"DecodeWav",
     "contents: string -> audio: float32, sample_rate: int32; desired_channels: i = -1, "
     "desired_samples: i = -1",
     DecodeWav},
};

}  // namespace

OpTable WavOps() { return kOps; }

}  // namespace runnel::internal
