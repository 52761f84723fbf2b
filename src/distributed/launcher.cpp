#include "distributed/launcher.h"

#include <algorithm>
#include <cstdlib>

#include "weft/distributed.h"

namespace weft::distributed {
namespace {

/// The names of a launcher's variables.
struct LauncherVariables {
  std::string_view launcher;
  const char* rank;
  const char* size;
  const char* local_rank;
  const char* local_size;
};

/// Slurm is last, since the others keep its variables when they run inside one of its jobs.
constexpr LauncherVariables kLaunchers[] = {
    {"mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"MPICH's mpiexec or another PMI launcher", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {"MVAPICH's launcher", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK",
     "MV2_COMM_WORLD_LOCAL_SIZE"},
    {"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"},
    {"srun", "SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID", "SLURM_TASKS_PER_NODE"},
};

int launcher_setting(const char* name, int fallback) {
  const char* const text = std::getenv(name);
  return text == nullptr ? fallback : static_cast<int>(std::strtol(text, nullptr, 10));
}

/// Slurm sets SLURM_NTASKS for a batch script too, although that runs only once. Unlike srun's tasks, the script is in
/// no job step.
bool is_slurm_script() {
  constexpr long long kFirstSpecialStep = 0xFFFFFFF0;
  const char* const step = std::getenv("SLURM_STEP_ID");
  const bool in_step = step != nullptr && std::strtoll(step, nullptr, 10) < kFirstSpecialStep;
  return !in_step && std::getenv("SLURM_JOB_ID") != nullptr && launcher_setting("SLURM_PROCID", 0) == 0;
}

Launch read_launch() {
  if (launcher_setting("WEFT_DISTRIBUTED", 1) == 0) return {};
  for (const LauncherVariables& names : kLaunchers) {
    if (std::getenv(names.size) == nullptr || std::getenv(names.rank) == nullptr) continue;
    if (names.size == std::string_view("SLURM_NTASKS") && is_slurm_script()) continue;
    return {.launcher = names.launcher,
            .rank = launcher_setting(names.rank, 0),
            .size = std::max(launcher_setting(names.size, 1), 1),
            .local_rank = launcher_setting(names.local_rank, 0),
            .local_size = std::max(launcher_setting(names.local_size, 1), 1),
            .suits_open_mpi = &names == kLaunchers || std::getenv("PMIX_RANK") != nullptr};
  }
  return {};
}

}  // namespace

const Launch& launch() {
  static const Launch found = read_launch();
  return found;
}

int rank() { return launch().rank; }
int size() { return launch().size; }

}  // namespace weft::distributed
