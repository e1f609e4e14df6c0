// Shows what the load-balanced loader saves when ranks wait for each other at every step:
//
//   ./bazelw build //examples:balance && tools/mpirun -n 2 bazel-bin/examples/balance
//
// A sample's work is to run the bundled model as many times as its log-normal length.

#include <runnel/runnel.h>

#include <chrono>
#include <iostream>
#include <random>
#include <vector>

#include "batch/loader.h"
#include "batch/mpi.h"

int main() try {
  runnel::batch::MpiPeers peers;
  const auto session = runnel::Session::Load("examples/digits/model", {.threads = 1});
  const runnel::Callable model = session.Prepare({.feeds = {"pixels"}});
  const runnel::Tensor rows(runnel::DType::kFloat32, {16, 64});
  std::vector<runnel::Tensor> outputs;

  std::mt19937 random;  // The same in every rank.
  std::lognormal_distribution<double> draw(2, 1);
  std::vector<int> lengths(6'400);
  for (int& length : lengths) length = 1 + static_cast<int>(draw(random));

  const auto seconds_for = [&](int epoch, double randomness) {
    const runnel::batch::BalancedLoader loader(std::ssize(lengths),
                                               [&](int64_t i) { return lengths[i]; },
                                               {.rank = peers.rank(),
                                                .world_size = peers.size(),
                                                .batch_size = 32,
                                                .randomness = randomness});
    const auto start = std::chrono::steady_clock::now();
    for (const runnel::batch::Batch& batch : loader.Epoch(epoch)) {
      for (const int64_t sample : batch.samples) {
        for (int i = 0; i < lengths[sample]; ++i) model.Run({&rows, 1}, outputs);
      }
      float gradient[1] = {};
      peers.Sum(gradient);
    }
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };

  // The two take turns, so that a machine whose speed drifts favours neither.
  double at_random = 0;
  double balanced = 0;
  for (int epoch = 0; epoch < 20; ++epoch) {
    at_random += seconds_for(epoch, 1);
    balanced += seconds_for(epoch, 0);
  }
  if (peers.rank() == 0) {
    std::cout << "random:   " << at_random << " s\nbalanced: " << balanced
              << " s\nsaved:    " << static_cast<int>(100 * (1 - balanced / at_random)) << "%\n";
  }
  peers.Finish(0);
} catch (const runnel::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
