// Kernels that run many tasks. Each different body is compiled once, and a table has every task's addresses.
#include "backend/cuda/codegen/emitter.h"
#include "backend/cuda/lowering/passes.h"

namespace weft::cuda {
namespace {

class Bodies {
 public:
  /// The same number for the same text.
  std::int64_t number(const std::string& text) {
    const auto [entry, is_new] = numbers_.try_emplace(text, numbers_.size());
    if (is_new) cases_ += fmt::format("case {}: {} break;\n", entry->second, text);
    return entry->second;
  }
  const std::string& cases() const { return cases_; }

 private:
  std::map<std::string, std::int64_t> numbers_;
  std::string cases_;
};

Launch table_launch(const Unit& unit, KernelInfo info) {
  for (const Task& task : unit.tasks) info.flops += task.info.flops;
  return {.info = std::move(info), .by_table = true};
}

// What makes two products able to share the weights that a block holds.
struct ChainMatrix {
  ValueId value = kNoValue;
  std::int64_t offset = 0;
  std::string type;
  std::int64_t rows_per_thread = 0;
  bool operator==(const ChainMatrix&) const = default;
};

ChainMatrix chain_matrix(const Emitter& out, const Task& task) {
  const plan::Load& b = task.operands[1];
  const int depth_axis = out.graph[task.anchor].as<MatMulAttrs>().transpose_b ? 1 : 0;
  const Shape shape = out.operand_shape(task, 1);
  const std::int64_t rows = chain_rows_per_thread(shape[depth_axis], shape[1 - depth_axis]);
  return {b.value, b.offset,
          fmt::format("RowProduct<{}, {}, {}, {}, {}>", shape[depth_axis], shape[1 - depth_axis], rows,
                      b.strides[depth_axis], b.strides[1 - depth_axis]),
          rows};
}

}  // namespace

void emit_chain(Emitter& out, const Unit& unit) {
  constexpr int kThreads = 256;
  std::vector<ChainMatrix> matrices;
  for (const Task& task : unit.tasks) {
    if (task.anchor != kNoValue) matrices.push_back(chain_matrix(out, task));
  }
  Launch launch = table_launch(unit, {"Recurrence", fmt::format("{} products on {} rows", matrices.size(), unit.rows)});
  Bodies bodies;
  const auto add = [&](const Source& source) {
    const std::vector<Argument>& arguments = source.arguments();
    // Two entries must fit in the window of `run_chain`. The limits on a task's reads and writes see to that.
    Check{"cuda"}(arguments.size() < 64, "internal error: a recurrent step has {} operands", arguments.size());
    launch.arguments.push_back(
        {kNoValue, bodies.number(fmt::format("{}return {};", source.block_from_table(), arguments.size()))});
    launch.arguments.insert(launch.arguments.end(), arguments.begin(), arguments.end());
  };
  ChainMatrix held;
  std::int64_t most_held = 0;
  std::size_t product = 0;
  for (const Task& task : unit.tasks) {
    Source source(out.graph);
    if (task.anchor == kNoValue) {
      source.define_finish(task, 1);
      source.line("for (u32 n = threadIdx.x; n < {0}; n += kChainThreads) finish(blockIdx.x * {0} + n, 0);",
                  task.count / unit.rows);
    } else {
      source.define_prepare(task);
      const ChainMatrix& matrix = matrices[product++];
      if (matrix != held && product < matrices.size() && matrices[product] == matrix) {
        held = matrix;
        most_held = std::max(most_held, held.rows_per_thread);
        Source loader(out.graph);
        loader.line("{}::hold(held, {});", held.type, loader.input(task.operands[1]));
        add(loader);
      }
      const std::string row = source.input(task.operands[0]);
      source.line("{}::multiply<{}>(held, {} + int(blockIdx.x) * {}, {}, prepare);", matrix.type, matrix == held, row,
                  task.operands[0].strides[0], source.input(task.operands[1]));
    }
    add(source);
  }
  launch.arguments.resize(launch.arguments.size() + 129, {kNoValue, -1});
  const std::string body =
      "HeldWeights held;\nrun_chain(entries, [&](int body, const u64* table) {\nswitch (body) {\n" + bodies.cases() +
      "}\nreturn 0;\n});\n";
  launch.source = program_text({header::kRecurrence}, kThreads, "const u64* entries", body);
  launch.blocks = unit.rows;
  launch.threads = kThreads;
  launch.shared_bytes = chain_shared_bytes(most_held);
  out.launches.push_back(std::move(launch));
}

void emit_batch(Emitter& out, const Unit& unit) {
  Launch launch = table_launch(unit, {unit.tasks.back().info.name, fmt::format("{} arrays", unit.tasks.size())});
  Bodies bodies;
  std::string choice = "u32 body = 0, first = 0, count = 0, entry = 0;\n";
  launch.blocks = 0;
  for (const Task& task : unit.tasks) {
    const int width = width_for(task.count);
    Source source(out.graph);
    source.define_finish(task, width);
    source.line("const u32 i = ((blockIdx.x - first) * 256 + threadIdx.x) * {};\nif (i < count) finish(i, 0);", width);
    choice += fmt::format("if (blockIdx.x >= {0}) body = {1}, first = {0}, count = {2}, entry = {3};\n", launch.blocks,
                          bodies.number(source.block_from_table()), task.count, launch.arguments.size());
    launch.arguments.insert(launch.arguments.end(), source.arguments().begin(), source.arguments().end());
    launch.blocks += ceil_div(task.count / width, 256);
  }
  launch.source =
      program_text({}, 256, "const u64* table", choice + "table += entry;\nswitch (body) {\n" + bodies.cases() + "}\n");
  out.launches.push_back(std::move(launch));
}

}  // namespace weft::cuda
