#include "cli/commands.h"

int main(int argc, char** argv) { return runnel::cli::Main(argc, argv); }
