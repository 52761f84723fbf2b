// The IDX format of MNIST: two zero bytes, a type code, the rank, the sizes, and then big-endian elements.
#include <bit>
#include <filesystem>
#include <memory>

#include "core/check.h"
#include "core/tensor_type.h"
#include "data/input_file.h"
#include "data/labels.h"
#include "data/stream.h"
#include "weft/data.h"

namespace weft::data {
namespace {

enum IdxType : std::uint8_t { kUint8 = 8, kInt8 = 9, kInt16 = 11, kInt32 = 12, kFloat32 = 13, kFloat64 = 14 };

std::uint64_t big_endian(const char* bytes, std::size_t count) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < count; ++i) value = value << 8 | static_cast<std::uint8_t>(bytes[i]);
  return value;
}

template <class Result, class Stored, class Bits>
Tensor decode_elements(const std::string& bytes, const Shape& shape) {
  std::vector<Result> values(bytes.size() / sizeof(Bits));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto bits = static_cast<Bits>(big_endian(&bytes[i * sizeof(Bits)], sizeof(Bits)));
    values[i] = static_cast<Result>(std::bit_cast<Stored>(bits));
  }
  return tensor(values, shape);
}

class IdxReader {
 public:
  explicit IdxReader(const std::string& path) : file_(path) {
    const Check check{path};
    const std::string magic = file_.read(4);
    check(magic.size() == 4 && magic[0] == 0 && magic[1] == 0 && magic[3] > 0, "it is not an IDX file");
    type_ = magic[2];
    for (int axis = 0; axis < magic[3]; ++axis)
      shape_.push_back(static_cast<std::int64_t>(big_endian(exactly(4).data(), 4)));
    TensorType{shape_.drop_first(1)}.bytes();  // Throws if a row is past the limit.
  }

  std::int64_t rows() const { return shape_[0]; }

  std::optional<PendingExample> next() {
    if (row_ == rows()) return std::nullopt;
    ++row_;
    switch (type_) {
      case kUint8:
        return read_row<std::int32_t, std::uint8_t, std::uint8_t>();
      case kInt8:
        return read_row<std::int32_t, std::int8_t, std::uint8_t>();
      case kInt16:
        return read_row<std::int32_t, std::int16_t, std::uint16_t>();
      case kInt32:
        return read_row<std::int32_t, std::int32_t, std::uint32_t>();
      case kFloat32:
        return read_row<float, float, std::uint32_t>();
      case kFloat64:
        return read_row<float, double, std::uint64_t>();
      default:
        Check{file_.path()}.fail("the IDX element type {} is unknown", type_);
    }
  }

 private:
  template <class Result, class Stored, class Bits>
  PendingExample read_row() {
    const Shape shape = shape_.drop_first(1);
    return {[bytes = exactly(shape.elements() * sizeof(Bits)), shape] {
      return Example{decode_elements<Result, Stored, Bits>(bytes, shape)};
    }};
  }

  std::string exactly(std::size_t count) {
    std::string bytes = file_.read(count);
    Check{file_.path()}(bytes.size() == count, "it is cut short, at row {} of shape {}", row_, shape_);
    return bytes;
  }

  InputFile file_;
  int type_ = 0;
  Shape shape_;
  std::int64_t row_ = 0;
};

Dataset mnist_file(const std::string& folder, const std::string& name) {
  const std::string path = (std::filesystem::path(folder) / name).string();
  return idx(std::filesystem::exists(path + ".gz") ? path + ".gz" : path);
}

}  // namespace

Dataset idx(const std::string& path) {
  const auto open = [path](std::uint64_t) -> Reader {
    return reader_of([reader = std::make_shared<IdxReader>(path)](const Demand&) { return reader->next(); });
  };
  return Dataset(open, IdxReader(path).rows());
}

Dataset mnist(const std::string& folder, const MnistOptions& options) {
  constexpr std::int64_t kClasses = 10;
  const std::string part = options.test ? "t10k" : "train";
  const Dataset images = mnist_file(folder, part + "-images-idx3-ubyte");
  const Dataset labels = mnist_file(folder, part + "-labels-idx1-ubyte");
  Check{folder}(images.size() == labels.size(), "there are {} images but {} labels", *images.size(), *labels.size());
  return zip({images, labels}).map([folder](const Example& example) -> Example {
    const std::span<const std::int32_t> pixels = example[0].data<std::int32_t>();
    std::vector<float> scaled(pixels.size());
    for (std::size_t i = 0; i < pixels.size(); ++i) scaled[i] = static_cast<float>(pixels[i]) * (1.0f / 255);
    const std::int32_t label = example[1].item<std::int32_t>();
    Check{folder}(label >= 0 && label < kClasses, "the label {} is not from 0 to {}", label, kClasses - 1);
    return {tensor(scaled, example[0].shape().append(1)), one_hot_label(label, kClasses)};
  });
}

}  // namespace weft::data
