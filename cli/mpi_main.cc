#include <iostream>

#include "batch/mpi.h"
#include "cli/commands.h"

int main(int argc, char** argv) try {
  runnel::batch::MpiPeers peers;
  const int status = runnel::cli::Main(argc, argv, &peers);
  peers.Finish(status);
  return status;
} catch (const runnel::Error& error) {
  std::cerr << "runnel-mpi: " << error.what() << '\n';
  return 1;
}
