#include "engine/replay.h"

#include <algorithm>

namespace weft {
namespace {

/// A first attempt stops memoizing past this size. Most jobs never need a second, and a long loop would keep the
/// results of all its steps for nothing.
constexpr std::size_t kMostBytesKeptAtFirst = std::size_t{64} << 20;

constinit thread_local Replay* current_replay = nullptr;

}  // namespace

Replay::Attempt::Attempt(Replay& replay) {
  ++replay.attempts_;
  replay.keys_drawn_ = 0;
  current_replay = &replay;
}

Replay::Attempt::~Attempt() {
  keep_effects();
  current_replay = nullptr;
}

Replay* Replay::current() { return current_replay; }

void Replay::note_effect(std::function<void()> undo) {
  if (current_replay != nullptr) current_replay->undos_.push_back(std::move(undo));
}

void Replay::keep_effects() {
  if (current_replay != nullptr) current_replay->undos_.clear();
}

void Replay::undo_effects() {
  for (; !undos_.empty(); undos_.pop_back()) undos_.back()();
}

bool Replay::is_recording() const { return attempts_ > 1 || result_bytes_ < kMostBytesKeptAtFirst; }

// Each attempt computes host values again, into new buffers, so those are keyed by their bytes and not by their ids.
Fingerprint Replay::key_of(std::uint64_t subject, std::span<const BufferPtr> inputs) const {
  Fingerprint key = Fingerprint::start().add(static_cast<std::int64_t>(subject));
  for (const BufferPtr& input : inputs) {
    if (input->id() < first_buffer_ || result_ids_.contains(input->id())) {
      key.add(0).add(static_cast<std::int64_t>(input->id()));
    } else if (input->on_host() && !input->is_constant()) {
      key.add(1).add_bytes(input->read_once().data, input->bytes());
    } else {
      key.add(2).add(input->fingerprint());
    }
  }
  return key;
}

void Replay::run(const Plan& plan, std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs,
                 const RunContext& context) {
  Replay* const self = current_replay;
  if (self == nullptr || !self->is_recording()) return plan.run(inputs, outputs, context);
  const Fingerprint key = self->key_of(reinterpret_cast<std::uintptr_t>(&plan), inputs);
  if (const auto found = self->results_.find(key); found != self->results_.end()) {
    std::copy(found->second.begin(), found->second.end(), outputs.begin());
    return;
  }
  plan.run(inputs, outputs, context);
  self->results_[key].assign(outputs.begin(), outputs.end());
  for (const BufferPtr& output : outputs) {
    // An output that is just one of the inputs stays keyed as that input is.
    if (std::find(inputs.begin(), inputs.end(), output) != inputs.end()) continue;
    if (self->result_ids_.insert(output->id()).second) self->result_bytes_ += output->bytes();
  }
}

std::shared_ptr<const Plan> Replay::choose(std::uint64_t chooser, std::span<const BufferPtr> inputs,
                                           const std::function<std::shared_ptr<const Plan>()>& choose_anew) {
  if (!is_recording()) return choose_anew();
  std::shared_ptr<const Plan>& plan = plans_[key_of(chooser, inputs)];
  if (plan == nullptr) plan = choose_anew();
  return plan;
}

Tensor Replay::random_key(Tensor (*draw)()) {
  if (keys_drawn_ == random_keys_.size()) random_keys_.push_back(draw());
  return random_keys_[keys_drawn_++];
}

}  // namespace weft
