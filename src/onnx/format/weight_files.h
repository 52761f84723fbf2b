// Where the bytes of a model's large weights are: in its own file, or in external data beside it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "io/shard_source.h"
#include "weft/onnx.h"

namespace weft::onnx {

/// In a `skeleton`, a TensorProto has this field of weft's own in place of large raw data: its offset and its size.
constexpr std::uint32_t kPlaceInFileField = 100'000;

/// The model's message without its large weights, which can then go from the file straight into their tensors.
std::string skeleton_of(const io::InputFile& file);

class WeightFiles {
 public:
  /// For a model in memory. `given` must outlive this.
  explicit WeightFiles(const OnnxExternalData& given) : given_(&given) {}
  /// `own` is the model's file, if a skeleton of it is parsed. `options` must outlive this.
  WeightFiles(std::string_view url, const io::LoadOptions& options, std::shared_ptr<const io::InputFile> own);

  /// A part of a file, checked against its size. An empty name stands for the model's own.
  io::Shard piece(const std::string& name, std::uint64_t offset, std::uint64_t size);
  /// Whether large weights may stay in their files until they are needed.
  bool may_defer() const { return may_defer_; }

 private:
  struct File {
    io::Shard shard;
    std::uint64_t bytes_named = 0;
  };

  File& open(const std::string& name);

  const OnnxExternalData* given_ = nullptr;
  std::optional<io::ShardSource> source_;
  std::map<std::string, File> files_;
  bool may_defer_ = false;
};

}  // namespace weft::onnx
