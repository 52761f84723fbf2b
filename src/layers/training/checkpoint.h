// A checkpoint is a saved model, with its optimizer, whose user-defined metadata also says where the run stands.
#pragma once

#include "layers/training/progress.h"
#include "layers/training/trainer.h"

namespace weft::training {

void write_checkpoint(const LayersModel& model, const Trainer& trainer, Progress progress, const std::string& url);

/// The weights of the optimizer itself, among those in its group, where a checkpoint also holds `Progress::kept`.
NamedTensors optimizer_state_in(const std::vector<io::Weight>& weights);

/// A model that was loaded from a checkpoint and trained on is no longer where that run stood.
void drop_progress(io::ModelArtifacts& artifacts);

/// Gives the weights, the optimizer and the recurrent states their saved values. The model must be built.
/// If the ranks train together, only rank 0 reads the files.
Progress restore_checkpoint(const Trainer& trainer, const std::string& url, bool shared);

/// Gives every rank the weights and the optimizer's state that rank 0 has.
void copy_first_rank(const Trainer& trainer);

}  // namespace weft::training
