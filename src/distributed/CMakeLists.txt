weft_library(distributed DEPENDS weft_ops)

# Both libraries are loaded when a job needs them, so only their headers are used here.
option(WEFT_MPI "Train across processes with Open MPI, if its header is found" ON)
find_path(WEFT_MPI_INCLUDE_DIR mpi.h PATH_SUFFIXES openmpi openmpi-x86_64 openmpi-aarch64
          HINTS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openmpi/include)
if(WEFT_MPI AND WEFT_MPI_INCLUDE_DIR)
  target_include_directories(weft_distributed SYSTEM PRIVATE ${WEFT_MPI_INCLUDE_DIR})
  target_compile_definitions(weft_distributed PRIVATE WEFT_HAS_MPI OMPI_SKIP_MPICXX)
endif()

option(WEFT_NCCL "Carry GPU tensors with NCCL, if its header is found" ON)
find_path(WEFT_NCCL_INCLUDE_DIR nccl.h HINTS ${WEFT_CUDA_INCLUDE_DIR})
find_path(WEFT_NCCL_CUDA_INCLUDE_DIR cuda_runtime.h HINTS ${WEFT_CUDA_INCLUDE_DIR})
if(WEFT_NCCL AND WEFT_NCCL_INCLUDE_DIR AND WEFT_NCCL_CUDA_INCLUDE_DIR)
  target_include_directories(weft_distributed SYSTEM PRIVATE ${WEFT_NCCL_INCLUDE_DIR} ${WEFT_NCCL_CUDA_INCLUDE_DIR})
  target_compile_definitions(weft_distributed PRIVATE WEFT_HAS_NCCL)
endif()
