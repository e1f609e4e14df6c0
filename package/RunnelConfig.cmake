# find_package(Runnel) gives three targets:
#
#   Runnel::runnel      the C++ API, <runnel/runnel.h>
#   Runnel::tensorflow  TensorFlow's C API, <runnel/c_api.h>
#   Runnel::testing     the test harness, <runnel/testing.h>, with GoogleTest and its main(); x86-64 only

if(TARGET Runnel::runnel)
  return()
endif()
get_filename_component(_runnel "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(Runnel::runnel SHARED IMPORTED)
set_target_properties(Runnel::runnel PROPERTIES
  IMPORTED_LOCATION "${_runnel}/lib/librunnel.so.2"
  INTERFACE_INCLUDE_DIRECTORIES "${_runnel}/include"
  INTERFACE_COMPILE_FEATURES cxx_std_20)

add_library(Runnel::tensorflow SHARED IMPORTED)
set_target_properties(Runnel::tensorflow PROPERTIES
  IMPORTED_LOCATION "${_runnel}/lib/compat/libtensorflow.so.2"
  INTERFACE_INCLUDE_DIRECTORIES "${_runnel}/include")

file(GLOB _runnel_googletest "${_runnel}/lib/googletest/*")
if(NOT _runnel_googletest)
  return()
endif()
add_library(Runnel::testing SHARED IMPORTED)
set_target_properties(Runnel::testing PROPERTIES
  IMPORTED_LOCATION "${_runnel}/lib/librunnel_testing.so.2"
  INTERFACE_INCLUDE_DIRECTORIES "${_runnel}/include/runnel/googletest"
  INTERFACE_LINK_LIBRARIES "Runnel::runnel;${_runnel_googletest}")
