// A decoder-only transformer, written with ops and variables.
#pragma once

#include <cmath>
#include <vector>

#include "weft/weft.h"

namespace example {

struct Linear {
  weft::Variable weight, bias;

  Linear(std::int64_t inputs, std::int64_t outputs)
      : weight(weft::random_normal({inputs, outputs}, 0, 0.02)), bias(weft::zeros({outputs})) {}
  weft::Tensor operator()(const weft::Tensor& x) const { return weft::matmul(x, weight) + bias.value(); }
};

struct LayerNorm {
  weft::Variable scale, offset;

  explicit LayerNorm(std::int64_t width) : scale(weft::ones({width})), offset(weft::zeros({width})) {}
  weft::Tensor operator()(const weft::Tensor& x) const { return weft::layer_norm(x, offset, scale, -1, 1e-5F); }
};

struct TransformerSize {
  std::int64_t vocabulary, width, heads, layers, context;
};

class TransformerBlock {
 public:
  explicit TransformerBlock(const TransformerSize& size)
      : size_(size),
        before_attention_(size.width),
        before_mlp_(size.width),
        project_(size.width, 3 * size.width),
        mix_(size.width, size.width),
        widen_(size.width, 4 * size.width),
        narrow_(4 * size.width, size.width) {}

  /// `x` has a row for each position of each sequence.
  weft::Tensor operator()(weft::Tensor x) const {
    x += mix_(attend(project_(before_attention_(x))));
    return x + narrow_(weft::gelu(widen_(before_mlp_(x))));
  }

 private:
  weft::Tensor attend(const weft::Tensor& projected) const {
    const std::int64_t depth = size_.width / size_.heads;
    const weft::Tensor by_head = weft::reshape(projected, {-1, size_.context, 3, size_.heads, depth});
    const weft::Tensors qkv = weft::unstack(weft::transpose(by_head, {2, 0, 3, 1, 4}));
    const weft::Tensor scores = weft::matmul(qkv[0], qkv[1], false, true) * (1 / std::sqrt(static_cast<float>(depth)));
    const weft::Tensor positions = weft::range(0, static_cast<double>(size_.context), 1, weft::DType::Int32);
    const weft::Tensor weights =
        weft::softmax(weft::where(weft::expand_dims(positions, 1) >= positions, scores, -1e9F));
    return weft::reshape(weft::transpose(weft::matmul(weights, qkv[2]), {0, 2, 1, 3}), {-1, size_.width});
  }

  TransformerSize size_;
  LayerNorm before_attention_, before_mlp_;
  Linear project_, mix_, widen_, narrow_;
};

class Transformer {
 public:
  explicit Transformer(const TransformerSize& size)
      : embedding_(weft::random_normal({size.vocabulary, size.width}, 0, 0.02)),
        positions_(weft::random_normal({size.context, size.width}, 0, 0.02)),
        last_norm_(size.width),
        head_(size.width, size.vocabulary) {
    for (std::int64_t i = 0; i < size.layers; ++i) blocks_.emplace_back(size);
  }

  /// From tokens [batch, context] to the logits of each next token, [batch * context, vocabulary].
  weft::Tensor operator()(const weft::Tensor& tokens) const {
    weft::Tensor x = weft::gather(embedding_, tokens, 0, 0, weft::OutOfRange::Zero) + positions_.value();
    x = weft::reshape(x, {-1, x.dim(-1)});
    for (const TransformerBlock& block : blocks_) x = block(x);
    return head_(last_norm_(x));
  }

 private:
  weft::Variable embedding_, positions_;
  std::vector<TransformerBlock> blocks_;
  LayerNorm last_norm_;
  Linear head_;
};

inline weft::Tensor cross_entropy(const weft::Tensor& classes, const weft::Tensor& logits) {
  return weft::losses::softmax_cross_entropy(weft::one_hot(weft::flatten(classes), logits.dim(-1)), logits);
}

}  // namespace example
