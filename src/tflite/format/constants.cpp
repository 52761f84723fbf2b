#include "tflite/format/constants.h"

#include "core/check.h"
#include "core/half.h"
#include "core/numbers.h"
#include "engine/record.h"

namespace weft::tflite {
namespace {

BufferPtr decode_strings(const Buffer& stored, std::int64_t count) {
  const Check check{"its strings"};
  // Their number, and then where each starts and where the last ends.
  const auto* words = stored.data<std::int32_t>();
  check(stored.bytes() / sizeof(std::int32_t) >= count + 2 && words[0] == count, "there are not {} of them", count);
  std::vector<std::string> strings;
  for (std::int64_t i = 1; i <= count; ++i) {
    check(words[i] >= 0 && words[i] <= words[i + 1] && words[i + 1] <= stored.bytes(), "they are damaged");
    strings.emplace_back(stored.data<char>() + words[i], words[i + 1] - words[i]);
  }
  return Buffer::of_strings(std::move(strings));
}

BufferPtr unpack_nibbles(const Buffer& stored, std::int64_t count) {
  BufferPtr wide = Buffer::allocate(count);
  const auto* from = stored.data<std::uint8_t>();
  auto* to = wide->data<std::int8_t>();
  for (std::int64_t i = 0; i < count; ++i)
    to[i] = static_cast<std::int8_t>((((from[i / 2] >> i % 2 * 4) & 15) ^ 8) - 8);
  return wide;
}

class Decoder {
 public:
  Decoder(const TensorDef& tensor, Encoding encoding)
      : stored_{tensor.shape, tensor.dtype},
        result_{tensor.shape, tensor.computing_dtype()},
        encoding_(std::move(encoding)),
        count_(encoding_.sparsity != nullptr ? encoding_.sparsity->stored_elements() : stored_.elements()) {
    if (tensor.is_quantized()) zero_points_ = tensor.quantization.zero_points;
    if (zero_points_.size() > 1) run_ = tensor.shape.drop_first(tensor.quantization.axis + 1).elements();
    const std::uint64_t needed = encoding_.is_packed ? (count_ + 1) / 2 : count_ * element_bytes(stored_.dtype);
    if (encoding_.range.size < needed) {
      fail("{} needs {} bytes, but its buffer has {}", to_string(stored_), needed, encoding_.range.size);
    }
    encoding_.range.size = needed;
  }

  const TensorType& type() const { return result_; }
  const ByteRange& range() const { return encoding_.range; }

  BufferPtr decode(BufferPtr values) const {
    if (encoding_.is_packed) values = unpack_nibbles(*values, count_);
    if (encoding_.sparsity != nullptr) {
      BufferPtr dense = Buffer::allocate(stored_.bytes());
      std::memset(dense->data(), 0, dense->bytes());
      encoding_.sparsity->scatter(values->data(), dense->data(), element_bytes(stored_.dtype));
      values = std::move(dense);
    }
    const std::int64_t count = result_.elements();
    if (stored_.dtype == DType::Bool) {
      for (std::uint8_t& flag : std::span(values->data<std::uint8_t>(), count)) flag = flag != 0 ? 1 : 0;
    }
    if (stored_.dtype == result_.dtype) return values;
    BufferPtr floats = Buffer::allocate(result_.bytes());
    auto* out = floats->data<float>();
    if (stored_.dtype == DType::Float16) {
      widen_halves(values->data<std::uint16_t>(), count, out);
      return floats;
    }
    cast_numbers(values->data(), stored_.dtype, out, DType::Float32, count);
    const std::int64_t run = zero_points_.size() > 1 ? run_ : count;
    for (std::int64_t start = 0, i = 0; start < count; start += run, ++i) {
      const auto zero_point = static_cast<float>(zero_points_[i % zero_points_.size()]);
      for (float& level : std::span(out + start, zero_point != 0 ? run : 0)) level -= zero_point;
    }
    return floats;
  }

 private:
  TensorType stored_, result_;
  Encoding encoding_;
  std::int64_t count_;
  std::vector<std::int64_t> zero_points_;
  /// How many elements in a row share a zero point.
  std::int64_t run_ = 0;
};

/// The stored bytes are in the file, or in a buffer if they are the few of a sparse tensor.
class StoredWeight final : public BufferSource {
 public:
  StoredWeight(Decoder decoder, std::shared_ptr<const io::InputFile> file, BufferPtr stored)
      : decoder_(std::move(decoder)), file_(std::move(file)), stored_(std::move(stored)) {}

  BufferPtr make() const override {
    if (file_ == nullptr) return decoder_.decode(stored_);
    BufferPtr stored = Buffer::allocate(decoder_.range().size);
    file_->read(decoder_.range().offset, stored->data(), stored->bytes());
    return decoder_.decode(std::move(stored));
  }
  BufferPtr sample() const override { return sample_; }
  void set_sample(BufferPtr sample) { sample_ = std::move(sample); }

 private:
  Decoder decoder_;
  std::shared_ptr<const io::InputFile> file_;
  BufferPtr stored_;
  BufferPtr sample_;
};

BufferPtr read_range(ModelBytes& bytes, ByteRange range) {
  BufferPtr buffer = Buffer::allocate(range.size);
  bytes.read(range, buffer->data());
  return buffer;
}

}  // namespace

Tensor read_constant(ModelBytes& bytes, const TensorDef& tensor, const Encoding& encoding) {
  constexpr int kSampled = 64;
  if (tensor.dtype == DType::String) {
    return from_buffer({tensor.shape, DType::String},
                       decode_strings(*read_range(bytes, encoding.range), tensor.shape.elements()));
  }
  const Decoder decoder(tensor, encoding);
  const TensorType& type = decoder.type();
  const std::shared_ptr<const io::InputFile> file = bytes.lasting_file();
  const bool is_sparse = encoding.sparsity != nullptr;
  const bool stays_in_file = file != nullptr && type.dtype == DType::Float32 && type.shape.rank() >= 2;
  if (type.bytes() < Buffer::kLargeBytes || !(stays_in_file || is_sparse)) {
    if (is_sparse) bytes.charge(type.bytes());
    return from_buffer(type, decoder.decode(read_range(bytes, decoder.range())));
  }
  const auto source =
      std::make_shared<StoredWeight>(decoder, file, file ? nullptr : read_range(bytes, decoder.range()));
  if (!is_sparse && !tensor.is_quantized()) {
    const Decoder first({.dtype = tensor.dtype, .shape = {kSampled}}, encoding);
    source->set_sample(first.decode(read_range(bytes, first.range())));
  }
  return from_buffer(type, Buffer::deferred(source, type.bytes()));
}

}  // namespace weft::tflite
