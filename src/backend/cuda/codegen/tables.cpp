// Kernels that run many tasks. Each different body is compiled once, and a table has every task's addresses.
#include "backend/cuda/codegen/emitter.h"
#include "backend/cuda/lowering/passes.h"

namespace weft::cuda {
namespace {

class Bodies {
 public:
  /// The number of the `case` that runs `text`. Equal texts share one.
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

// A binary search for the statement of this block's task. The first block of task t is the kernel's size number 2 t.
std::string search_by_block(const std::vector<std::string>& choices, std::size_t first, std::size_t end) {
  if (end - first == 1) return choices[first];
  const std::size_t middle = (first + end) / 2;
  return fmt::format("if (group < size{}) {{ {} }} else {{ {} }}\n", 2 * middle,
                     search_by_block(choices, first, middle), search_by_block(choices, middle, end));
}

// Two products can share the weights that a block holds on the chip if these fields are equal.
struct ChainMatrix {
  ValueId value = kNoValue;
  std::int64_t offset = 0;
  std::string type;
  std::int64_t rows_per_thread = 0;
  bool operator==(const ChainMatrix&) const = default;
};

ChainMatrix chain_matrix(const CudaEmitter& out, const Task& task) {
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

void emit_chain(CudaEmitter& out, const Unit& unit) {
  // As kChainThreads and the window of `run_chain` in recurrence.cuh.
  constexpr int kThreads = 256;
  constexpr std::size_t kWindowWords = 128;
  std::vector<ChainMatrix> matrices;
  for (const Task& task : unit.tasks) {
    if (task.anchor != kNoValue) matrices.push_back(chain_matrix(out, task));
  }
  Launch launch{
      .info = {"Recurrence", fmt::format("{} products on {} rows", matrices.size(), unit.rows), batch_info(unit).flops},
      .by_table = true};
  Bodies bodies;
  const auto add = [&](const CudaSource& source) {
    const std::vector<Argument> arguments = arguments_of(source);
    // Two entries must fit in the window of `run_chain`. The limits on a task's reads and writes see to that.
    Check{"cuda"}(arguments.size() < kWindowWords / 2, "internal error: a recurrent step has {} operands",
                  arguments.size());
    launch.arguments.push_back(
        {kNoValue, bodies.number(fmt::format("{}return {};", source.block_from_table(), arguments.size()))});
    launch.arguments.insert(launch.arguments.end(), arguments.begin(), arguments.end());
  };
  ChainMatrix held;
  std::int64_t most_held = 0;
  std::size_t product = 0;
  for (const Task& task : unit.tasks) {
    CudaSource source(out);
    if (task.anchor == kNoValue) {
      source.define_finish(task, 1);
      source.line("for (u32 n = threadIdx.x; n < {0}; n += kChainThreads) finish(group * {0} + n, 0);",
                  task.count / unit.rows);
    } else {
      source.define_prepare(task);
      const ChainMatrix& matrix = matrices[product++];
      if (matrix != held && product < matrices.size() && matrices[product] == matrix) {
        held = matrix;
        most_held = std::max(most_held, held.rows_per_thread);
        CudaSource loader(out);
        loader.line("{}::hold(held, {});", held.type, loader.input(task.operands[1]));
        add(loader);
      }
      const std::string row = source.input(task.operands[0]);
      source.line("{}::multiply<{}>(held, {} + isize(group) * {}, {}, prepare);", matrix.type, matrix == held, row,
                  task.operands[0].strides[0], source.input(task.operands[1]));
    }
    add(source);
  }
  // -1 ends the table. `run_chain` reads a whole window ahead, so one follows it.
  launch.arguments.resize(launch.arguments.size() + 1 + kWindowWords, {kNoValue, -1});
  launch.source = "HeldWeights held;\nrun_chain(entries, [&](int body, const u64* table) {\nswitch (body) {\n" +
                  bodies.cases() + "}\nreturn 0;\n});\n";
  launch.parameters = "const u64* entries";
  launch.headers = {header::kRecurrence};
  launch.blocks = unit.rows;
  launch.threads = kThreads;
  launch.shared_bytes = chain_shared_bytes(most_held);
  out.launches.push_back(std::move(launch));
}

void emit_batch(CudaEmitter& out, const Unit& unit) {
  Launch launch{.info = batch_info(unit), .parameters = "const u64* table", .blocks = 0, .by_table = true};
  Bodies bodies;
  std::vector<std::string> choices;
  for (const Task& task : unit.tasks) {
    const int width = out.map_width(task);
    CudaSource source(out);
    source.line("const usize i = ((group - first) * 256 + local) * {};\nif (i < count) {{\n{}}}", width,
                source.formula(task, width));
    choices.push_back(fmt::format("body = {1}, first = size{0}, count = size{2}, entry = {3};\n", launch.sizes.size(),
                                  bodies.number(source.block_from_table()), launch.sizes.size() + 1,
                                  launch.arguments.size()));
    launch.sizes.insert(launch.sizes.end(), {launch.blocks, task.count});
    for (const Argument& argument : arguments_of(source)) launch.arguments.push_back(argument);
    launch.blocks += ceil_div(task.count / width, 256);
  }
  launch.source = "u32 body, entry;\nusize first, count;\n" + search_by_block(choices, 0, choices.size()) +
                  "table += entry;\nswitch (body) {\n" + bodies.cases() + "}\n";
  out.launches.push_back(std::move(launch));
}

}  // namespace weft::cuda
