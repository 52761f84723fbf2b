#pragma once

#include "layers/kinds/preprocessing/token_tracer.h"

namespace weft::converter {

/// While this lives, the layers for text and categories record ops that TF.js has.
class TokenRecorder final : public layer_impl::TokenTracer {
 public:
  TokenRecorder() : outer_(std::exchange(layer_impl::token_tracer, this)) {}
  TokenRecorder(const TokenRecorder&) = delete;
  TokenRecorder& operator=(const TokenRecorder&) = delete;
  ~TokenRecorder() { layer_impl::token_tracer = outer_; }

  Tensor map(const Tensors& inputs, const layer_impl::TokenFunction& function,
             const layer_impl::TokenRule& rule) override;
  Tensor tokenize(const Tensor& texts, const layer_impl::TextRule& text, const layer_impl::TokenFunction& function,
                  const layer_impl::TokenRule& rule) override;

 private:
  layer_impl::TokenTracer* outer_;
  /// How many lengths that depend on the texts it has made up.
  std::int64_t open_lengths_ = 0;
};

}  // namespace weft::converter
