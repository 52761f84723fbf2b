# A user's project, for check-packages.sh.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

if(WEFT_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_GIT_URL} GIT_TAG ${WEFT_GIT_TAG})
  FetchContent_MakeAvailable(weft)
else()
  find_package(weft REQUIRED)
endif()
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE weft::weft)
