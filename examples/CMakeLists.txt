# Builds two of these examples against the unpacked package:
#
#   cmake -S examples -B build -DCMAKE_PREFIX_PATH=/path/to/package && cmake --build build

cmake_minimum_required(VERSION 3.16)
project(runnel_examples CXX)
find_package(Runnel 0.1 REQUIRED)

add_executable(embed embed.cc)
target_link_libraries(embed Runnel::runnel)

if(TARGET Runnel::testing)
  add_executable(model_test model_test.cc)
  target_link_libraries(model_test Runnel::testing)
endif()
