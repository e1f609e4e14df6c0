# Each release keeps working with what was written for the earlier ones.
set(PACKAGE_VERSION @VERSION@)
if(NOT PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
