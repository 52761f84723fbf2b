#include "cli/run/kernel_profile.h"

#include <algorithm>
#include <map>

#include "cli/console.h"
#include "weft/engine.h"

namespace weft::cli {
namespace {

struct KernelTotal {
  std::string name;
  int calls = 0;
  double ms = 0;
  double flops = 0;
};

double gigaflops(double flops, double ms) { return ms > 0 ? flops / ms / 1e6 : 0; }

std::vector<std::string> timing_cells(const KernelTotal& kernel, double total_ms) {
  return {fmt::format("{:.3f}", kernel.ms), fmt::format("{:.1f}", total_ms > 0 ? 100 * kernel.ms / total_ms : 0),
          kernel.flops > 0 ? fmt::format("{:.1f}", gigaflops(kernel.flops, kernel.ms)) : "-", kernel.name};
}

}  // namespace

Json profile_kernels(const std::function<Tensors()>& work) {
  constexpr int kRuns = 9;
  std::vector<Profile> runs;
  for (int run = 0; run < kRuns; ++run) runs.push_back(profile(work));
  const std::vector<KernelTiming>& last = runs.back().kernels;

  Json kernels = Json::array();
  for (std::size_t i = 0; i < last.size(); ++i) {
    std::vector<double> times;
    for (const Profile& run : runs) {
      if (run.kernels.size() == last.size()) times.push_back(run.kernels[i].duration_ms);
    }
    std::sort(times.begin(), times.end());
    const double ms = times[times.size() / 2];
    kernels.push_back(Json::object({{"name", last[i].name},
                                    {"detail", last[i].detail},
                                    {"ms", ms},
                                    {"flops", last[i].flops},
                                    {"gflops", gigaflops(last[i].flops, ms)}}));
  }
  return kernels;
}

void print_kernels(const Json& kernels) {
  KernelTotal all{.name = "all"};
  std::map<std::string, KernelTotal> by_name;
  for (const Json& kernel : kernels.items()) {
    KernelTotal& named = by_name[kernel.get_string("name")];
    named.name = kernel.get_string("name");
    for (KernelTotal* total : {&named, &all}) {
      ++total->calls;
      total->ms += kernel.get_number("ms");
      total->flops += kernel.get_number("flops");
    }
  }

  TextTable rows = {{"ms", "%", "GFLOP/s", "kernel"}};
  for (const Json& kernel : kernels.items()) {
    const std::string name = kernel.get_string("name") + "  " + kernel.get_string("detail");
    rows.push_back(timing_cells({name, 1, kernel.get_number("ms"), kernel.get_number("flops")}, all.ms));
  }
  print_line("\nKernels, in the order of launch");
  print_table(rows, "rrrl");

  std::vector<KernelTotal> totals;
  for (const auto& [name, total] : by_name) totals.push_back(total);
  std::sort(totals.begin(), totals.end(), [](const KernelTotal& a, const KernelTotal& b) { return a.ms > b.ms; });
  totals.push_back(all);
  rows = {{"calls", "ms", "%", "GFLOP/s", "kernel"}};
  for (const KernelTotal& total : totals) {
    rows.push_back(timing_cells(total, all.ms));
    rows.back().insert(rows.back().begin(), std::to_string(total.calls));
  }
  print_line("\nTotals");
  print_table(rows, "rrrrl");
}

}  // namespace weft::cli
