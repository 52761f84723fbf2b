#include "tflite/format/flexbuffer.h"

#include <bit>
#include <cstring>

#include "core/check.h"

namespace weft::tflite {
namespace {

enum FlexType : std::uint8_t {
  kFlexInt = 1,
  kFlexUint = 2,
  kFlexFloat = 3,
  kFlexMap = 9,
  kFlexVector = 10,
  kFlexIntVector = 11,
  kFlexFloatVector = 13,
  kFlexBool = 26,
};

/// A value that lies in `width` bytes at `position`, or to which those point back.
struct FlexValue {
  std::uint64_t position;
  int width;
  int packed_type;

  int type() const { return packed_type >> 2; }
  int child_width() const { return 1 << (packed_type & 3); }
};

class FlexReader {
 public:
  explicit FlexReader(std::string_view bytes) : bytes_(bytes) {}

  std::vector<Option> read_map() {
    const auto width = static_cast<int>(word(bytes_.size() - 1, 1));
    const FlexValue root{bytes_.size() - 2 - width, width, static_cast<int>(word(bytes_.size() - 2, 1))};
    check_(root.type() == kFlexMap, "they are not a FlexBuffers map");
    const std::uint64_t start = follow(root.position, root.width), step = root.child_width();
    const std::uint64_t keys = follow(start - 3 * step, root.child_width());
    const auto key_width = static_cast<int>(word(start - 2 * step, root.child_width()));
    std::vector<Option> options;
    for (const FlexValue& value : elements(root)) {
      const std::uint64_t key = follow(keys + options.size() * key_width, key_width);
      word(key, 1);
      Option option{.name = std::string(bytes_.substr(key, bytes_.find('\0', key) - key))};
      count(option.name.size());
      const bool is_list = value.type() >= kFlexVector && value.type() <= kFlexFloatVector;
      for (const FlexValue& each : is_list ? elements(value) : std::vector{value}) {
        option.numbers.push_back(number(each, option.name));
      }
      options.push_back(std::move(option));
    }
    return options;
  }

 private:
  std::uint64_t word(std::uint64_t position, int width) const {
    check_(width >= 1 && width <= 8 && position < bytes_.size() && width <= bytes_.size() - position,
           "they are damaged");
    std::uint64_t value = 0;
    std::memcpy(&value, bytes_.data() + position, width);
    return value;
  }
  std::uint64_t follow(std::uint64_t position, int width) const { return position - word(position, width); }
  /// Bounds the work on a damaged map whose entries share their keys or lists. Unshared, each element takes at least a
  /// byte.
  void count(std::uint64_t elements) {
    check_(elements <= 8 * bytes_.size() - counted_, "they are damaged");
    counted_ += elements;
  }

  std::vector<FlexValue> elements(const FlexValue& list) {
    const int width = list.child_width();
    const std::uint64_t start = follow(list.position, list.width), size = word(start - width, width);
    count(size);
    std::vector<FlexValue> found;
    for (std::uint64_t i = 0; i < size; ++i) {
      const int type = list.type() >= kFlexIntVector ? (list.type() - kFlexIntVector + kFlexInt) << 2
                                                     : static_cast<int>(word(start + size * width + i, 1));
      found.push_back({start + i * width, width, type});
    }
    return found;
  }

  double number(const FlexValue& value, std::string_view name) const {
    const std::uint64_t bits = word(value.position, value.width);
    const int unused = 64 - 8 * value.width;
    if (value.type() == kFlexInt) return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
    if (value.type() == kFlexUint || value.type() == kFlexBool) return static_cast<double>(bits);
    check_(value.type() == kFlexFloat && value.width >= 4, "'{}' is not a number or a list of numbers", name);
    return value.width == 8 ? std::bit_cast<double>(bits) : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  }

  Check check_{"its options"};
  std::string_view bytes_;
  std::uint64_t counted_ = 0;
};

}  // namespace

std::vector<Option> read_flexbuffer_map(const std::string& bytes) {
  return bytes.empty() ? std::vector<Option>() : FlexReader(bytes).read_map();
}

}  // namespace weft::tflite
