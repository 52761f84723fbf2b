#pragma once

#include <optional>
#include <unordered_map>

#include "core/fingerprint.h"
#include "engine/record.h"
#include "engine/trace.h"

namespace weft {

/// A function whose body lives in another language, which runs it under a `Tracer` for each set of argument types.
/// What a trace captures is an operand of its plan. So a new trace that differs only in values, such as a learning
/// rate, keeps the plan. One thread uses a function.
class ForeignFunction {
 public:
  /// An `Inline` function records its ops again on each call, so that it can be part of a trace or of a loop.
  enum class Kind : std::uint8_t { Planned, Inline };
  explicit ForeignFunction(Kind kind) : kind_(kind) {}
  ForeignFunction(const ForeignFunction&) = delete;
  ForeignFunction& operator=(const ForeignFunction&) = delete;
  ~ForeignFunction();

  /// False for a `Planned` function while a trace, a gradient tape or debug mode has to see each op (`must_inline`).
  bool can_run() const;
  /// The results are computed when one is needed. Nothing if there is no trace for such arguments.
  std::optional<Tensors> call(Tensors arguments);
  /// The body has changed, so its traces no longer count.
  void forget() { traces_.clear(); }

  /// Records what this thread does with the placeholders, until `finish`.
  class Tracer {
   public:
    explicit Tracer(const Tensors& arguments);
    const Tensors& placeholders() const { return placeholders_; }
    /// `weights` are the positions of the arguments that are expected to stay the same from call to call.
    void finish(ForeignFunction& function, const Tensors& outputs, const Ints& weights);

   private:
    Trace trace_{Trace::Stages::Inline};
    Tensors placeholders_;
  };

 private:
  struct Recording;

  const Kind kind_;
  /// From the types of the arguments to the structure of the graph, which is the key of its recording.
  std::unordered_map<Fingerprint, PlanKey, Fingerprint::Hash> traces_;
  PlanCache<Recording> recordings_;
};

}  // namespace weft
