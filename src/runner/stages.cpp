#include "runner/stages.h"

#include <algorithm>
#include <climits>
#include <map>
#include <unordered_set>

#include "engine/record.h"

namespace weft::runner {
namespace {

// With fewer, the fusions that are lost at the cuts cost more than the planning that is saved.
constexpr std::size_t kLeastInstructionsForEachStage = 6;

bool has_control_flow(const GraphProgram& program) {
  const std::vector<Instruction>& instructions = program.frames[0].instructions;
  return std::any_of(instructions.begin(), instructions.end(), [](const Instruction& instruction) {
    return instruction.op == nullptr || instruction.is_merge || instruction.op->branches();
  });
}

/// Whether this trace is compared with its neighbour. Comparing costs time, and is useless for a model that is traced
/// once or whose shapes all change together. But a server may start to decode only after many prompts, so a few traces
/// in a row are compared periodically.
bool is_compared(std::int64_t trace) {
  constexpr int kPeriod = 32, kInARow = 4;
  return trace > 0 && (trace - 1) % kPeriod < kInARow;
}

}  // namespace

/// Stages alternate: the even ones hold instructions whose inputs stay, and the odd ones instructions whose inputs
/// change.
class StagePartitioner {
 public:
  StagePartitioner(const GraphProgram& program, std::size_t fed)
      : program_(program),
        instructions_(program.frames[0].instructions),
        producer_(program.slot_count, -1),
        stage_of_slot_(program.slot_count, kConstant),
        last_reader_(program.slot_count, kConstant) {
    for (std::size_t i = 0; i < fed; ++i) {
      if (program.inputs[i] >= 0) stage_of_slot_[program.inputs[i]] = kFed;
    }
  }

  std::unique_ptr<PartitionedProgram> split(const std::vector<SlotHistory>& slots) {
    std::size_t changing = 0;
    std::size_t placed = 0;
    std::vector<int> stage_of_instruction;
    for (int index = 0; index < std::ssize(instructions_); ++index) stage_of_instruction.push_back(place(index, slots));
    delay_input_chains(stage_of_instruction);
    for (int index = 0; index < std::ssize(instructions_); ++index) {
      const int stage = stage_of_instruction[index];
      if (stage == kConstant) continue;
      ++placed;
      changing += stage % 2 == 1;
      stages_[stage].push_back(index);
      for (const Instruction::Input& input : instructions_[index].inputs)
        last_reader_[input.slot] = std::max(last_reader_[input.slot], stage);
    }
    if (2 * changing > placed || placed < kLeastInstructionsForEachStage * stages_.size()) return nullptr;
    std::vector<int> constant_producers;
    for (const int slot : program_.outputs) {
      if (stage_of_slot_[slot] == kConstant && producer_[slot] >= 0) constant_producers.push_back(producer_[slot]);
      last_reader_[slot] = INT_MAX;
    }
    std::unique_ptr<PartitionedProgram> partitioned(new PartitionedProgram(program_));
    partitioned->constant_outputs_ = make_part(kConstant, constant_producers);
    std::unordered_map<Fingerprint, std::shared_ptr<const Stage>, Fingerprint::Hash> distinct;
    for (const auto& [stage, members] : stages_) {
      PartitionedProgram::Part& part = partitioned->parts_.emplace_back(make_part(stage, members));
      std::shared_ptr<const Stage>& shared = distinct[fingerprint_of(part)];
      if (shared == nullptr) shared = std::make_shared<Stage>();
      part.stage = shared;
    }
    return partitioned;
  }

 private:
  /// The stage of a value that depends on no input. Each stage that needs such a value computes it again, and so can
  /// fold it.
  static constexpr int kConstant = -2;
  static constexpr int kFed = -1;

  /// Puts the instruction in the first stage of its kind that has its inputs.
  int place(int index, const std::vector<SlotHistory>& slots) {
    const Instruction& instruction = instructions_[index];
    int stage = kConstant;
    bool is_changing = false;
    for (const Instruction::Input& input : instruction.inputs) {
      stage = std::max(stage, stage_of_slot_[input.slot]);
      is_changing = is_changing || slots[input.slot].changes;
    }
    // A value that is traced although it depends on no input is random. It needs a stage, so that it is drawn only
    // once.
    const auto is_drawn = [&](const Instruction::Output& output) { return slots[output.slot].is_traced; };
    if (stage != kConstant || std::any_of(instruction.outputs.begin(), instruction.outputs.end(), is_drawn)) {
      stage = std::max(stage, 0);
      stage += (stage % 2 == 1) != is_changing;
    }
    for (const Instruction::Output& output : instruction.outputs) {
      producer_[output.slot] = index;
      stage_of_slot_[output.slot] = stage;
    }
    return stage;
  }

  /// Moves the instructions that only prepare the model's inputs for one later instruction into the stage of that
  /// instruction. There they can be fused, so that the transposed keys of an encoder, say, are not stored for each
  /// token.
  void delay_input_chains(std::vector<int>& stage_of_instruction) {
    constexpr int kNone = -1, kSeveral = -2;
    std::vector<int> reader(program_.slot_count, kNone);
    for (const int slot : program_.outputs) reader[slot] = kSeveral;
    std::vector<bool> is_in_chain(instructions_.size());
    for (int index = 0; index < std::ssize(instructions_); ++index) {
      for (const Instruction::Input& input : instructions_[index].inputs)
        reader[input.slot] = reader[input.slot] == kNone ? index : kSeveral;
    }
    for (int index = 0; index < std::ssize(instructions_); ++index) {
      const Instruction& instruction = instructions_[index];
      is_in_chain[index] = stage_of_instruction[index] == 0 && instruction.outputs.size() == 1 &&
                           reader[instruction.outputs[0].slot] >= 0 &&
                           std::ranges::all_of(instruction.inputs, [&](const Instruction::Input& input) {
                             return stage_of_slot_[input.slot] < 0 || is_in_chain[producer_[input.slot]];
                           });
    }
    for (int index = static_cast<int>(instructions_.size()) - 1; index >= 0; --index) {
      if (!is_in_chain[index]) continue;
      const int slot = instructions_[index].outputs[0].slot, stage = stage_of_instruction[reader[slot]];
      if (stage % 2 == 0) stage_of_slot_[slot] = stage_of_instruction[index] = stage;
    }
  }

  /// The instructions of a stage, each after the constants that it is the first to read.
  std::vector<int> with_constants(const std::vector<int>& members) const {
    std::vector<int> order;
    std::unordered_set<int> seen;
    for (const int member : members) {
      if (!seen.insert(member).second) continue;
      std::vector<int> needed{member};
      for (std::size_t i = 0; i < needed.size(); ++i) {
        for (const Instruction::Input& input : instructions_[needed[i]].inputs) {
          const int producer = producer_[input.slot];
          if (stage_of_slot_[input.slot] == kConstant && producer >= 0 && seen.insert(producer).second) {
            needed.push_back(producer);
          }
        }
      }
      std::sort(needed.begin(), needed.end());
      order.insert(order.end(), needed.begin(), needed.end());
    }
    return order;
  }

  PartitionedProgram::Part make_part(int stage, const std::vector<int>& members) const {
    PartitionedProgram::Part part;
    GraphProgram& program = part.program;
    std::vector<Instruction>& instructions = program.frames.emplace_back().instructions;
    std::unordered_map<int, int> local;
    for (const int index : with_constants(members)) {
      Instruction& instruction = instructions.emplace_back(instructions_[index]);
      // Without branches or effects, control edges say nothing.
      instruction.controls.clear();
      std::erase_if(instruction.outputs, [](const Instruction::Output& output) { return output.position < 0; });
      for (Instruction::Input& input : instruction.inputs) {
        const auto [entry, is_new] = local.emplace(input.slot, local.size());
        if (is_new) (stage_of_slot_[input.slot] == kConstant ? part.fixed : part.fed).push_back(input.slot);
        input = {entry->second};
      }
      for (Instruction::Output& output : instruction.outputs) {
        const int slot = std::exchange(output.slot, static_cast<int>(local.size()));
        local.emplace(slot, output.slot);
        if (stage_of_slot_[slot] != stage || last_reader_[slot] <= stage) continue;
        part.results.push_back(slot);
        program.outputs.push_back(output.slot);
        program.output_names.emplace_back(instruction.op->name());
      }
    }
    for (const int slot : part.fed) program.inputs.push_back(local.at(slot));
    for (const int slot : part.fixed) program.inputs.push_back(local.at(slot));
    program.slot_count = static_cast<int>(local.size());
    return part;
  }

  static Fingerprint fingerprint_of(const PartitionedProgram::Part& part) {
    Fingerprint fingerprint = Fingerprint::start();
    for (const std::vector<int>* slots : {&part.fixed, &part.program.inputs, &part.program.outputs}) {
      fingerprint.add_bytes(slots->data(), std::span(*slots).size_bytes());
    }
    for (const Instruction& instruction : part.program.frames[0].instructions) {
      instruction.op->add_to(fingerprint);
      fingerprint.add(std::ssize(instruction.inputs)).add(std::ssize(instruction.outputs));
      for (const Instruction::Input& input : instruction.inputs) fingerprint.add(input.slot);
      for (const Instruction::Output& output : instruction.outputs) fingerprint.add(output.position).add(output.slot);
    }
    return fingerprint;
  }

  const GraphProgram& program_;
  const std::vector<Instruction>& instructions_;
  /// These three are indexed by slot.
  std::vector<int> producer_;
  std::vector<int> stage_of_slot_;
  std::vector<int> last_reader_;
  std::map<int, std::vector<int>> stages_;
};

std::unique_ptr<PartitionedProgram> PartitionedProgram::split(const GraphProgram& program, std::size_t fed,
                                                              const std::vector<SlotHistory>& slots) {
  return StagePartitioner(program, fed).split(slots);
}

Values PartitionedProgram::run(Interpreter& interpreter, Values inputs) const {
  Values slots(whole_.slot_count);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (whole_.inputs[i] >= 0) slots[whole_.inputs[i]] = std::move(inputs[i]);
  }
  for (const Part& part : parts_) {
    Tensors fed;
    for (const int slot : part.fed) fed.push_back(slots[slot].tensor);
    Tensors results = (*part.stage)(fed, [&](const Tensors& tensors) {
      Values arguments = values_of(tensors);
      for (const int slot : part.fixed) arguments.push_back(slots[slot]);
      Tensors outputs;
      for (Value& value : interpreter.run(part.program, std::move(arguments))) {
        if (!value.tensor.defined()) throw TraceError("a stage gives a list, table or variable");
        outputs.push_back(std::move(value.tensor));
      }
      return outputs;
    });
    for (std::size_t i = 0; i < results.size(); ++i) slots[part.results[i]] = std::move(results[i]);
  }
  Values fixed;
  for (const int slot : constant_outputs_.fixed) fixed.push_back(slots[slot]);
  Values constants = interpreter.run(constant_outputs_.program, std::move(fixed));
  for (std::size_t i = 0; i < constants.size(); ++i) slots[constant_outputs_.results[i]] = std::move(constants[i]);
  Values outputs;
  for (const int slot : whole_.outputs) outputs.push_back(slots[slot]);
  return outputs;
}

PartitioningTracer::PartitioningTracer(const GraphProgram& program, std::size_t fed) : program_(program), fed_(fed) {
  if (has_control_flow(program)) give_up();
}

void PartitioningTracer::give_up() {
  const std::lock_guard lock(mutex_);
  has_given_up_ = true;
  partitioned_ = nullptr;
}

Values PartitioningTracer::trace(const MakeInterpreter& make_interpreter, Values inputs) {
  std::shared_ptr<const PartitionedProgram> partitioned;
  bool compare = false;
  if (Stage::is_wanted()) {
    const std::lock_guard lock(mutex_);
    partitioned = partitioned_;
    compare = partitioned == nullptr && !has_given_up_ && is_compared(traces_++);
  }
  if (partitioned != nullptr) {
    try {
      return partitioned->run(*make_interpreter(true), inputs);
    } catch (const TraceError&) {
      // An op needs the value of a tensor that another stage computes. Only the unpartitioned program can know it while
      // tracing.
      give_up();
    }
  }
  const std::unique_ptr<Interpreter> interpreter = make_interpreter(true);
  return compare ? trace_and_compare(*interpreter, std::move(inputs)) : interpreter->run(program_, std::move(inputs));
}

Values PartitioningTracer::trace_and_compare(Interpreter& interpreter, Values inputs) {
  std::vector<Fingerprint> trace(program_.slot_count, Fingerprint::start());
  std::vector<bool> is_traced_slot(program_.slot_count);
  bool has_handles = false;
  Values outputs = interpreter.run(program_, std::move(inputs), [&](int slot, const Value& value) {
    has_handles = has_handles || value.handle != nullptr;
    if (!value.tensor.defined()) return;
    add_type(trace[slot], value.tensor);
    is_traced_slot[slot] = is_traced(value.tensor);
    const Node& node = Node::of(value.tensor);
    if (is_known_to_stages(value.tensor) && node.is_stored()) trace[slot].add(node.buffer()->fingerprint());
  });
  if (has_handles) {
    give_up();
    return outputs;
  }
  const std::lock_guard lock(mutex_);
  if (!last_trace_.empty() && last_trace_ != trace && !has_given_up_) {
    std::vector<SlotHistory> history(trace.size());
    for (std::size_t i = 0; i < trace.size(); ++i) history[i] = {trace[i] != last_trace_[i], is_traced_slot[i]};
    partitioned_ = PartitionedProgram::split(program_, fed_, history);
  }
  // Only consecutive traces are compared, as those of a decoder's consecutive tokens differ least.
  last_trace_ = is_compared(traces_) ? std::move(trace) : std::vector<Fingerprint>();
  return outputs;
}

}  // namespace weft::runner
