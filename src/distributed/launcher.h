// What the program that started this process says in the environment.
#pragma once

#include <string_view>

namespace weft::distributed {

struct Launch {
  /// For messages.
  std::string_view launcher;
  int rank = 0;
  int size = 1;
  /// Among the processes on this machine.
  int local_rank = 0;
  int local_size = 1;
  /// Whether Open MPI can connect the processes that this launcher starts.
  bool suits_open_mpi = false;
};

const Launch& launch();

}  // namespace weft::distributed
