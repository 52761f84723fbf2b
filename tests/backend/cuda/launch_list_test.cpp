// What can be checked without a GPU: which launches a graph becomes, and that their code compiles.
#include "backend/cuda/codegen/launch_list.h"

#include <fstream>
#include <set>

#include "backend/cuda/cases.h"
#include "backend/cuda/runtime/compiler.h"
#include "engine/backends.h"
#include "engine/record.h"
#include "plan/optimize.h"

namespace weft::test {
namespace {

cuda::LaunchList launches_of(const GpuCase& row, Precision precision, int architecture = 90) {
  const PlanOptions options{.precision = precision};
  const cuda::Target target{
      .architecture = architecture, .has_cublas = [] { return true; }, .has_cudnn = [] { return true; }};
  Tensors inputs;
  for (const Shape& shape : row.shapes)
    inputs.push_back(from_buffer({shape}, Buffer::allocate(TensorType{shape}.bytes())));
  return cuda::make_launch_list(plan::optimize(traced_graph(row.function, inputs), options, host_backend()), options,
                                target);
}

TEST(CudaLaunchList, FusesAsExpected) {
  for (const GpuCase& row : gpu_cases()) {
    const auto expect = [&](Precision precision, const std::vector<std::string>& words, std::size_t most) {
      const cuda::LaunchList list = launches_of(row, precision);
      std::string text = row.name + ":\n";
      for (const cuda::Launch& launch : list.launches) text += launch.info.name + " " + launch.info.detail + "\n";
      for (const std::string& word : words)
        EXPECT_NE(text.find(word), std::string::npos) << word << " is not in " << text;
      EXPECT_TRUE(most == 0 || list.launches.size() <= most) << text;
    };
    expect(Precision::Float32, row.launches, row.most_launches);
    if (!row.bf16_launches.empty()) expect(Precision::Bf16, row.bf16_launches, 0);
  }
}

TEST(CudaLaunchList, EveryKernelCompiles) {
#ifndef WEFT_REQUIRE_CUDA
  try {
    cuda::compiler_version();
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
#endif
  std::set<std::string> sources;
  std::set<std::string> for_oldest;
  const auto add = [](const cuda::LaunchList& list, std::set<std::string>& to) {
    for (const cuda::Launch& launch : list.launches) {
      if (!launch.source.empty()) to.insert(cuda::nvrtc_source(launch));
    }
  };
  for (const GpuCase& row : gpu_cases()) {
    add(launches_of(row, Precision::Tf32), sources);
    if (row.name == "residual_block") add(launches_of(row, Precision::Bf16), sources);
    if (row.name == "cross_entropy") add(launches_of(row, Precision::Tf32, 75), for_oldest);
    if (row.name != "attention_scores") continue;
    add(launches_of(row, Precision::Bf16), sources);
    add(launches_of(row, Precision::Tf32, 75), for_oldest);
  }
  for (const auto& [texts, architecture] : {std::pair{&sources, 90}, {&for_oldest, 75}}) {
    for (const std::string& code :
         cuda::compile_programs(std::vector<std::string_view>(texts->begin(), texts->end()), architecture)) {
      EXPECT_TRUE(code.starts_with("\177ELF"));
    }
  }
}

TEST(CudaLaunchList, ACardThatTheCompilerDoesNotKnowGetsPtx) {
  try {
    cuda::compiler_version();
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  const std::string text = cuda::nvrtc_source(launches_of(gpu_cases()[0], Precision::Float32).launches[0]);
  EXPECT_NE(cuda::compile_programs(std::vector<std::string_view>{text}, 990)[0].find(".target sm_"), std::string::npos);
}

TEST(CudaLaunchList, TheDiskCacheDropsOnlyItsOwnOldestFiles) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::path(testing::TempDir()) / "weft_kernel_cache_test";
  fs::create_directories(folder);
  const char* const names[] = {"notes.txt", "00000000000000aa", "00000000000000bb", "00000000000000cc"};
  for (int i = 0; i < 4; ++i) {
    std::ofstream(folder / names[i]) << std::string(100, 'x');
    fs::last_write_time(folder / names[i], fs::file_time_type::clock::now() - std::chrono::hours(4 - i));
  }
  cuda::trim_kernel_cache(folder, 250);
  for (int i = 0; i < 4; ++i) EXPECT_EQ(fs::exists(folder / names[i]), i != 1) << names[i];
  fs::remove_all(folder);
}

TEST(CudaLaunchList, MapsKnowWhatTheyKeep) {
  const cuda::IndexMap columns({6, 8}, {32, 1}, 8);
  EXPECT_TRUE(columns.keeps_runs(4));
  EXPECT_TRUE(columns.keeps_rows(6, 6 * 32));
  EXPECT_FALSE(cuda::IndexMap({6, 8}, {32, 1}, 28).keeps_rows(6, 6 * 32));
  EXPECT_FALSE(cuda::IndexMap({6, 6}, {1, 6}).keeps_rows(6, 36));
  EXPECT_FALSE(columns.inverse(6 * 32));
  EXPECT_EQ(cuda::IndexMap({4, 2, 3}, {1, 12, 4}).inverse(24), cuda::IndexMap({6, 4}, {1, 6}));
}

}  // namespace
}  // namespace weft::test
