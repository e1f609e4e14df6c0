#ifndef RUNNEL_KERNELS_ENGINE_ACTIVATION_CONSTANTS_H_
#define RUNNEL_KERNELS_ENGINE_ACTIVATION_CONSTANTS_H_

namespace runnel::internal {

// The constants that make Selu self-normalising.
inline constexpr double kSeluScale = 1.0507009873554805;
inline constexpr double kSeluScaleAlpha = 1.7580993408473769;

// Those of the approximation of GELU by tanh: sqrt(2 / pi), and the weight of the cube.
inline constexpr double kGeluScale = 0.7978845608028654;
inline constexpr double kGeluCube = 0.044715;

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_ENGINE_ACTIVATION_CONSTANTS_H_
