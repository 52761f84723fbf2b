// Units of kind Rows whose rows are too long for the registers, or that sum their columns as well. Each round of
// reductions is a pass over the row, which computes again whatever it needs. So a cross-entropy over a large vocabulary
// reads its logits once and writes their gradient once, and its one-hot labels are a comparison.
#include <bit>

#include "backend/cuda/codegen/emitter.h"

namespace weft::cuda {
namespace {

// The rows that a thread takes at once, if it has only one pack of each.
constexpr int kRowsAtOnce = 4;

bool sums_columns(const Task& task, const Graph& graph) {
  return task.anchor != kNoValue && is_column_sum(graph, graph[task.anchor]);
}

// Whether the value is 0, 1, 2 and so on, which a kernel can compute instead of loading.
bool counts_up(const GraphNode& node) {
  if (!node.is(Prim::Constant) || node.dtype() != DType::Int32 || !node.constant->on_host()) return node.is(Prim::Iota);
  const std::int32_t* values = node.constant->data<std::int32_t>();
  return std::all_of(values, values + node.type.elements(),
                     [&](const std::int32_t& value) { return value == &value - values; });
}

class RowPassKernel {
 public:
  RowPassKernel(CudaEmitter& out, const FusedRows& rows)
      : out_(out),
        unit_(rows.unit),
        info_(rows.info()),
        source_(out),
        registers_{.unstored = rows.unstored},
        width_(width_for(unit_.columns)) {
    classify_tasks();
    classify_inputs();
    choose_grid();
  }

  void emit() {
    const int rows_of_block = threads_ / lanes_;
    source_.set_size("rows", unit_.rows).set_size("columns", unit_.columns).set_size("tiles", tiles_);
    source_.set_size("row_step", parts_ * rows_of_block).set("rows_of_block", rows_of_block);
    source_.set("lanes", lanes_).set("threads", threads_).set("packs", packs_).set("run", width_);
    source_.set("sums", std::max<std::int64_t>(std::ssize(sums_), 1));
    source_.add("const usize first = (group % $tiles * $lanes + local % $lanes) * $run;");
    if (!sums_.empty()) source_.add("Pack<float, 4> sums[$sums][$packs] = {};");
    if (passes_ == 1) hold_columns();
    source_.add("const auto process_row = [&](usize row) {");
    hold_rows();
    declare_results();
    for (int pass = 0; pass < passes_; ++pass) print_pass(pass);
    source_.set("at_once", kRowsAtOnce).add("};\nusize row = group / $tiles * $rows_of_block + local / $lanes;");
    if (passes_ == 1) {
      source_.add(R"(if (first >= $columns) row = $rows;
/*unroll 1*/ for (; row + ($at_once - 1) * $row_step < $rows; row += $at_once * $row_step) {
  UNROLL for (u32 n = 0; n < $at_once; ++n) process_row(row + n * $row_step);
})");
    }
    source_.add("/*unroll 1*/ for (; row < $rows; row += $row_step) process_row(row);");
    const ValueId partial =
        sums_.empty() ? kNoValue : out_.scratch(parts_ * std::ssize(sums_) * unit_.columns, DType::Float32);
    if (partial != kNoValue) {
      source_.set("partial", source_.writer(partial, 4)).add(R"(UNROLL for (u32 n = 0; n < $sums * $packs; ++n) {
  const usize column = first + n % $packs * $lanes * 4;
  const auto total = across_rows<$threads, $lanes>(sums[n / $packs][n % $packs]);
  if (local < $lanes && column < $columns) $partial((group / $tiles * $sums + n / $packs) * $columns + column, total);
})");
    }
    out_.launches.push_back(
        source_.launch(info_, {header::kReductions, header::kRowPasses}, tiles_ * parts_, threads_));
    out_.launches.back().resident_blocks = resident_blocks_;
    out_.launches.back().shared_bytes = shared_bytes_;
    if (partial != kNoValue) emit_join(partial);
  }

 private:
  enum class Form : std::uint8_t { Wide, PerRow, RowReduction, ColumnSum };
  struct ScheduledTask {
    const Task* task;
    Form form;
    /// A task with one result for each row runs before this pass over the columns. Any other runs in it.
    int pass = 0;
    /// The pass in which a reduction takes its terms.
    int terms_pass = 0;
  };
  /// How all tasks read a value that comes from memory.
  enum class Reading : std::uint8_t { Whole, ByRow, ByColumn, Otherwise };

  bool is_long() const { return passes_ > 1 && unit_.columns > kLongestRowInRegisters; }

  void classify_tasks() {
    const auto pass_of = [&](ValueId value) { return known_from_.contains(value) ? known_from_[value] : 0; };
    for (const Task& task : unit_.tasks) {
      ScheduledTask entry{&task, sums_columns(task, out_.graph) ? Form::ColumnSum
                                 : task.anchor != kNoValue      ? Form::RowReduction
                                 : task.count == unit_.rows     ? Form::PerRow
                                                                : Form::Wide};
      if (task.anchor != kNoValue) entry.terms_pass = pass_of(task.operands[0].value);
      entry.pass = entry.terms_pass + (entry.form == Form::RowReduction ? 1 : 0);
      for (const Read& read : task.reads) entry.pass = std::max(entry.pass, pass_of(read.value));
      for (const Write& write : task.writes) known_from_[write.value] = entry.pass;
      passes_ = std::max(passes_, entry.pass + 1);
      if (entry.form == Form::ColumnSum) sums_.push_back(&task);
      schedule_.push_back(entry);
    }
  }

  void classify_inputs() {
    const auto note = [&](ValueId value, Reading reading) {
      if (!known_from_.contains(value) && inputs_.try_emplace(value, reading).first->second != reading)
        inputs_[value] = Reading::Otherwise;
    };
    const Shape shape{unit_.rows, unit_.columns};
    for (const ScheduledTask& entry : schedule_) {
      for (const plan::Load& terms : entry.task->operands) note(terms.value, Reading::Whole);
      for (const Read& read : entry.task->reads) {
        note(read.value, entry.form != Form::Wide ? (read.map.is_identity() ? Reading::ByRow : Reading::Otherwise)
                         : read.map.is_identity() ? Reading::Whole
                         : read.map == IndexMap(shape, {1, 0}) ? Reading::ByRow
                         : read.map == IndexMap(shape, {0, 1}) ? Reading::ByColumn
                                                               : Reading::Otherwise);
      }
    }
  }

  void choose_grid() {
    const std::int64_t runs = unit_.columns / width_, processors = out_.target.processors;
    const auto warp_lanes =
        static_cast<int>(std::min<std::uint64_t>(std::bit_ceil(static_cast<std::uint64_t>(runs)), 32));
    if (passes_ == 1) {
      lanes_ = warp_lanes;
      tiles_ = ceil_div(runs, lanes_);
      // Several waves of blocks, of which each thread has a few rows.
      const std::int64_t rows_at_once = std::int64_t{kRowsAtOnce} * (threads_ / lanes_);
      const std::int64_t wanted = ceil_div((tiles_ > 8 ? 24 : 8) * processors, tiles_);
      parts_ = ceil_div(unit_.rows, rows_at_once * ceil_div(unit_.rows, rows_at_once * wanted));
      return;
    }
    if (is_long()) {
      constexpr std::int64_t kOtherSharedBytes = 2048;
      for (const auto& [value, reading] : inputs_) shared_bytes_ += reading == Reading::Whole ? staged_bytes(value) : 0;
      if (shared_bytes_ + kOtherSharedBytes > out_.target.shared_bytes) shared_bytes_ = 0;
      // With two blocks on a processor, one loads while the other computes.
      resident_blocks_ = 2 * (shared_bytes_ + kOtherSharedBytes) <= out_.target.shared_bytes ? 2 : 1;
      threads_ = lanes_ = 1024 / resident_blocks_;
      parts_ = unit_.rows;
      return;
    }
    lanes_ = unit_.columns > 1024 ? threads_ : warp_lanes;
    packs_ = ceil_div(runs, lanes_);
    resident_blocks_ = packs_ > 3 ? 1 : 2;
    parts_ = std::min(resident_blocks_ * processors, ceil_div(unit_.rows, threads_ / lanes_));
  }

  std::int64_t staged_bytes(ValueId value) const {
    return round_up(unit_.columns * static_cast<std::int64_t>(element_bytes(out_[value].dtype())), 16);
  }

  void open_columns() {
    if (is_long()) {
      source_.add("/*unroll 4*/ for (u32 column = first; column < $columns; column += $lanes * $run) {");
    } else {
      source_.add("UNROLL for (u32 j = 0; j < $packs; ++j) { const u32 column = first + j * $lanes * $run;");
      if (passes_ > 1) source_.add("if ((j + 1) * $lanes * $run > $columns && column >= $columns) continue;");
    }
    source_.add("const usize i = row * $columns + column;");
  }

  // Sets `$name` and `$R` for a new register. The tasks read the value as the expression `form`.
  void hold(ValueId value, int width, std::string_view form = "$name") {
    source_.set("name", "v" + std::to_string(registers_.held.size())).set("R", type_name(out_[value].dtype(), width));
    registers_.held[value] = {source_.expand(form), width};
  }

  void hold_columns() {
    for (const auto& [value, reading] : inputs_) {
      if (reading != Reading::ByColumn) continue;
      hold(value, width_);
      source_.set("x", source_.reader(value, width_)).add("const $R $name = $x(first < $columns ? first : 0);");
    }
  }

  // What several passes read is loaded first. A long row goes to shared memory, in the dtype that it is stored in.
  void hold_rows() {
    std::int64_t offset = 0;
    for (const auto& [value, reading] : inputs_) {
      if (reading == Reading::ByRow) {
        hold(value, 1);
        source_.set("x", source_.reader(value)).add("const $R $name = $x(row);");
      } else if (reading == Reading::ByColumn && is_long() && counts_up(out_[value])) {
        hold(value, width_, "unpacked(each<$run>([&](int e) { return int(column + e); }))");
      } else if (reading == Reading::Whole && passes_ > 1 && !is_long()) {
        hold(value, width_, "$name[j]");
        source_.set("x", source_.reader(value, width_)).add("$R $name[$packs];");
        open_columns();
        source_.add("$name[j] = $x(i); }");
      } else if (reading == Reading::Whole && shared_bytes_ > 0) {
        hold(value, width_, "read_elements<$run>($name + column)");
        source_.set("x", source_.input(value, out_[value].dtype()))
            .set("S", std::string(stored_type(out_[value].dtype())));
        source_.set_size("offset", std::exchange(offset, offset + staged_bytes(value)));
        source_.add(
            "$S* const $name = reinterpret_cast<$S*>(staged_rows + $offset);\nstage_row<$threads, $run>($name, $x + "
            "row * $columns, $columns);");
      }
    }
    if (offset > 0) source_.add("await_staged_rows();");
  }

  void declare_results() {
    for (const ScheduledTask& entry : schedule_) {
      for (const Write& write : entry.task->writes) {
        if (!write.maps.empty() || entry.form == Form::ColumnSum) continue;
        hold(write.value, entry.form == Form::Wide ? width_ : 1);
        source_.add("$R $name;");
      }
    }
  }

  // Sets `$total`, `$combine` and the types of its terms.
  void describe_reduction(const ScheduledTask& entry) {
    const std::string number = std::to_string(&entry - schedule_.data());
    source_.set("total", "total" + number)
        .set("combine", "combine" + number)
        .set_element(out_.node(*entry.task).dtype(), width_);
  }

  void print_row_tasks(int pass) {
    for (const ScheduledTask& entry : schedule_) {
      if (entry.form == Form::RowReduction && entry.terms_pass == pass) {
        const GraphNode& node = out_.node(*entry.task);
        define_combine(source_, node.as<ReduceAttrs>().op, node.dtype(), std::to_string(&entry - schedule_.data()));
        describe_reduction(entry);
        source_.add("$T $total = $identity;");
      }
      if (entry.pass != pass || (entry.form != Form::RowReduction && entry.form != Form::PerRow)) continue;
      source_.add("{ const usize i = row;");
      if (entry.form == Form::RowReduction) {
        describe_reduction(entry);
        source_.add("$T anchor = across_lanes<$lanes>($total, $combine);");
        if (out_.node(*entry.task).is(ReduceOp::Mean)) source_.add("anchor /= float($columns);");
      }
      Registers registers = registers_;
      registers.stores_if = source_.expand("local % $lanes == 0");
      source_.set("formula", source_.formula(*entry.task, 1, registers)).add("$formula}");
    }
  }

  void print_pass(int pass) {
    print_row_tasks(pass);
    open_columns();
    for (const ScheduledTask& entry : schedule_) {
      const Task& task = *entry.task;
      if (entry.form == Form::Wide && entry.pass <= pass) {
        Registers registers = registers_;
        for (const Write& write : task.writes) {
          if (entry.pass < pass) registers.unstored.insert(write.value);
        }
        source_.set("formula", source_.formula(task, width_, registers)).add("{\n$formula}");
      }
      if (task.anchor == kNoValue || entry.terms_pass != pass) continue;
      const auto held = registers_.held.find(task.operands[0].value);
      source_.set("x", held != registers_.held.end() ? held->second.name
                                                     : source_.reader(task.operands[0].value, width_) + "(i)");
      describe_reduction(entry);
      source_.set("n", std::find(sums_.begin(), sums_.end(), &task) - sums_.begin());
      source_.add(entry.form == Form::ColumnSum ? "{ const $V x = $x; for_lanes sums[$n][j][e] += x[e]; }"
                                                : "{ const $V x = $x; $each $total = $combine($total, x$e); }");
    }
    source_.add("}");
  }

  void emit_join(ValueId partial) {
    const int lanes = parts_ > 256 ? 2 : parts_ > 64 ? 8 : 32;
    CudaSource source(out_);
    source.set("partial", source.input(partial, DType::Float32)).set("lanes", lanes).set("sums", std::ssize(sums_));
    source.set_size("parts", parts_).set_size("rows", unit_.rows).set_size("columns", unit_.columns);
    source.add(
        "join_columns<$lanes>($partial, $parts, $sums * $columns, [&](usize column, auto anchor) {\nconst usize i = "
        "column % $columns;");
    for (std::size_t n = 0; n < sums_.size(); ++n) {
      source.set("n", static_cast<std::int64_t>(n)).set("formula", source.formula(*sums_[n], 4));
      source.add("if (column / $columns == $n) {");
      if (out_.node(*sums_[n]).is(ReduceOp::Mean)) source.add("for_lanes anchor[e] /= float($rows);");
      source.add("$formula}");
    }
    source.add("});");
    out_.launches.push_back(
        source.launch({sums_[0]->info.name, fmt::format("joins its parts: {} column sums", sums_.size())},
                      {header::kRowPasses}, ceil_div(std::ssize(sums_) * unit_.columns / 4, lanes)));
  }

  CudaEmitter& out_;
  const Unit& unit_;
  const KernelInfo info_;
  CudaSource source_;
  Registers registers_;
  std::vector<ScheduledTask> schedule_;
  std::vector<const Task*> sums_;
  /// For each value that the unit makes, the first pass that has it.
  std::map<ValueId, int> known_from_;
  std::map<ValueId, Reading> inputs_;
  int passes_ = 1;

  /// A row of a tile has `lanes_` threads, each with `packs_` runs of `width_` columns. The tile has `parts_` blocks.
  const int width_;
  int threads_ = 256, lanes_ = 0, resident_blocks_ = 0;
  std::int64_t packs_ = 1, tiles_ = 1, parts_ = 0, shared_bytes_ = 0;
};

}  // namespace

bool needs_row_passes(const Unit& unit, const Graph& graph) {
  return unit.columns > kLongestRowInRegisters ||
         std::any_of(unit.tasks.begin(), unit.tasks.end(), [&](const Task& task) { return sums_columns(task, graph); });
}

void emit_row_passes(CudaEmitter& out, const FusedRows& rows) { RowPassKernel(out, rows).emit(); }

}  // namespace weft::cuda
