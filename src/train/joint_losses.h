// The losses that do not compare element with element: of whole sequences, and of the pairs in a batch.
#pragma once

#include <cstdint>

#include "weft/tensor.h"

namespace weft::train {

/// Connectionist temporal classification, for each sample. `labels` is int32 [batch, length], and `logits` is
/// [batch, steps, classes]. The lengths are int32, one for each sample or one for all.
Tensor ctc_loss(const Tensor& labels, const Tensor& logits, const Tensor& label_lengths, const Tensor& logit_lengths,
                std::int64_t blank);

/// For each of the normalized `embeddings` [batch, features]. It is 0 unless the batch has others with the same label
/// and with another.
Tensor circle_loss(const Tensor& labels, const Tensor& embeddings, double gamma, double margin, bool skips_own_pair);

}  // namespace weft::train
