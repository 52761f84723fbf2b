// NumPy's .npy format, versions 1 to 3.
#include <rapidjson/stream.h>

#include <charconv>
#include <cstring>

#include "core/text.h"
#include "core/utf8.h"
#include "io/numbers.h"
#include "weft/io.h"

namespace weft::io {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  std::string_view descr;
  char kind = 0;
  std::size_t item_bytes = 0;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
  std::string_view data;
};

/// The header is a Python dict. This gives the text that follows a key and its colon.
std::string_view npy_field(std::string_view dict, std::string_view key, const Check& check) {
  const std::size_t colon = dict.find(':', dict.find(key));
  const std::size_t start = colon == std::string_view::npos ? colon : dict.find_first_not_of(' ', colon + 1);
  check(start != std::string_view::npos, "the .npy header has no '{}'", key);
  return dict.substr(start);
}

Shape npy_shape(std::string_view text, const Check& check) {
  constexpr std::size_t kMaxRank = 64;
  check(text.starts_with('(') && text.find(')') != std::string_view::npos, "the .npy header has a damaged shape");
  text = text.substr(1, text.find(')') - 1);
  Shape shape;
  // Python 2 wrote an L after each size.
  for (std::size_t at = 0; (at = text.find_first_not_of(", L", at)) != std::string_view::npos;) {
    std::int64_t dim = -1;
    at = std::from_chars(text.data() + at, text.data() + text.size(), dim).ptr - text.data();
    check(dim >= 0 && shape.size() < kMaxRank, "the .npy header has the damaged shape ({})", text.substr(0, 80));
    shape.push_back(dim);
  }
  return shape;
}

NpyHeader parse_npy_header(std::string_view bytes, const Check& check) {
  check(!bytes.starts_with("PK\x03\x04"), "this is a zip archive, such as .npz; save one array with numpy.save");
  check(bytes.starts_with(kNpyMagic), "this is not a .npy file");
  check(bytes.size() >= 12, "truncated: it ends inside the .npy header");
  const int version = bytes[6];
  check(version >= 1 && version <= 3, "unknown .npy version {}", version);
  std::uint32_t length = 0;
  const std::size_t start = version == 1 ? 10 : 12;
  std::memcpy(&length, bytes.data() + 8, start - 8);
  check(length <= bytes.size() - start, "truncated: it ends inside the .npy header");
  const std::string_view dict = bytes.substr(start, length);

  NpyHeader header;
  header.data = bytes.substr(start + length);
  const std::string_view quoted = npy_field(dict, "descr", check);
  check(!quoted.starts_with('['), "this is a structured array; save one of its fields");
  header.descr = quoted.substr(1, std::min<std::size_t>(quoted.find(quoted[0], 1) - 1, 24));
  std::string_view type = header.descr;
  header.big_endian = type.starts_with('>');
  type.remove_prefix(std::min(type.find_first_not_of("<>|="), type.size()));
  check(!type.starts_with('O'),
        "this holds pickled Python objects; convert them with astype(str) or astype('float32')");
  check(type.size() >= 2, "unsupported .npy type '{}'", header.descr);
  header.kind = type[0];
  std::uint32_t size = 0;
  std::from_chars(type.data() + 1, type.data() + type.size(), size);
  check(size > 0, "unsupported .npy type '{}'", header.descr);
  header.item_bytes = header.kind == 'U' ? std::size_t{4} * size : size;
  header.fortran_order = npy_field(dict, "fortran_order", check).starts_with("True");
  header.shape = npy_shape(npy_field(dict, "shape", check), check);

  // An empty array has strides too, so each size of 0 counts as 1 in the check.
  std::int64_t extent = header.item_bytes;
  for (const std::int64_t dim : header.shape) {
    check(dim == 0 || !__builtin_mul_overflow(extent, dim, &extent), "the shape {} is too large", header.shape);
  }
  const std::uint64_t needed = header.shape.contains(0) ? 0 : extent;
  check(needed <= header.data.size(), "truncated: it has {} bytes of data, but {} of '{}' needs {}", header.data.size(),
        header.shape, header.descr, needed);
  header.data = header.data.substr(0, needed);
  return header;
}

/// The items in row-major order, and little-endian.
std::string normalize_npy(const NpyHeader& header) {
  std::string out(header.data);
  const std::size_t item = header.item_bytes;
  if (header.fortran_order) {
    // In the file the first axis varies fastest.
    const Ints strides = contiguous_strides(header.shape);
    Ints index = Ints::filled(strides.size(), 0);
    std::int64_t target = 0;
    for (std::size_t source = 0; source < out.size(); source += item) {
      std::memcpy(out.data() + target * item, header.data.data() + source, item);
      for (std::size_t axis = 0; axis < index.size(); ++axis) {
        target += strides[axis];
        if (++index[axis] < header.shape[axis]) break;
        target -= strides[axis] * std::exchange(index[axis], 0);
      }
    }
  }
  const std::size_t word = header.kind == 'U' ? 4 : header.kind == 'c' ? item / 2 : header.kind == 'S' ? 1 : item;
  if (header.big_endian && word > 1) {
    for (std::size_t at = 0; at + word <= out.size(); at += word) std::reverse(out.data() + at, out.data() + at + word);
  }
  return out;
}

template <class T>
T npy_item(std::string_view data, std::int64_t index) {
  T value;
  std::memcpy(&value, data.data() + index * sizeof(T), sizeof(T));
  return value;
}

Tensor npy_strings(const NpyHeader& header, const Check& check) {
  const TensorType type{.shape = header.shape, .dtype = DType::String};
  std::vector<std::string> strings(type.bytes() / sizeof(std::string));
  std::string utf8;
  for (std::size_t i = 0; i < strings.size(); ++i) {
    std::string_view text = header.data.substr(i * header.item_bytes, header.item_bytes);
    if (header.kind == 'U') {
      utf8.clear();
      for (std::size_t k = 0; k < text.size() / 4; ++k) {
        const auto code_point = npy_item<std::uint32_t>(text, k);
        check(code_point <= 0x10FFFF, "string {} is not Unicode text", i);
        append_character(utf8, code_point);
      }
      text = utf8;
    }
    strings[i] = text.substr(0, text.find_last_not_of('\0') + 1);
  }
  return from_buffer(type, Buffer::of_strings(std::move(strings)));
}

Tensor npy_complex(const NpyHeader& header) {
  const TensorType type{.shape = header.shape, .dtype = DType::Complex64};
  BufferPtr buffer = Buffer::allocate(type.bytes());
  for (std::int64_t i = 0, count = 2 * type.elements(); i < count; ++i) {
    buffer->data<float>()[i] =
        header.item_bytes == 8 ? npy_item<float>(header.data, i) : static_cast<float>(npy_item<double>(header.data, i));
  }
  return from_buffer(type, std::move(buffer));
}

/// NumPy's letter for the kind of a dtype.
char npy_kind(DType dtype) {
  // clang-format off
  switch (traits_of(dtype).kind) {
    case NumberKind::Bool: return 'b';
    case NumberKind::Unsigned: return 'u';
    case NumberKind::Signed: return 'i';
    case NumberKind::Floating: return 'f';
    case NumberKind::Complex: return 'c';
    case NumberKind::Text: return 'S';
  }
  // clang-format on
  __builtin_unreachable();
}

}  // namespace

Tensor decode_npy(std::string_view bytes, std::optional<DType> dtype, std::string_view source) {
  const Check check{source};
  NpyHeader header = parse_npy_header(bytes, check);
  std::string normalized;
  if (header.fortran_order || header.big_endian) header.data = normalized = normalize_npy(header);

  if (header.kind == 'U' || header.kind == 'S') {
    check(!dtype || dtype == DType::String, "this holds strings, but {} is needed", dtype.value_or(DType::String));
    return npy_strings(header, check);
  }
  if (header.kind == 'c' && (header.item_bytes == 8 || header.item_bytes == 16)) {
    check(!dtype || dtype == DType::Complex64, "this holds complex numbers, but {} is needed",
          dtype.value_or(DType::Complex64));
    return npy_complex(header);
  }
  for (const DType stored : kDTypes) {
    if (npy_kind(stored) != header.kind || element_bytes(stored) != header.item_bytes) continue;
    NumberFiller filler({header.shape, dtype.value_or(stored)}, check);
    // A byte that is neither 0 nor 1 must not become a bool.
    filler.add_all(header.data.data(), stored == DType::Bool ? DType::UInt8 : stored);
    return std::move(filler).finish();
  }
  check.fail("unsupported .npy type '{}'", header.descr);
}

std::string encode_npy(const Tensor& tensor) {
  Check{"encode_npy"}(tensor.dtype() != DType::BFloat16, "NumPy has no bfloat16; cast it to float32");
  std::size_t width = tensor.dtype() == DType::String ? 1 : element_bytes(tensor.dtype());
  if (tensor.dtype() == DType::String) {
    for (const std::string& text : tensor.data<std::string>()) width = std::max(width, text.size());
  }
  const bool has_order = width > 1 && tensor.dtype() != DType::String;
  const std::string descr = fmt::format("{}{}{}", has_order ? '<' : '|', npy_kind(tensor.dtype()), width);
  const std::string dims = join_each(tensor.shape(), [](std::int64_t dim) { return std::to_string(dim); });
  std::string dict = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", descr, dims,
                                 tensor.rank() == 1 ? "," : "");
  dict.append(63 - (10 + dict.size()) % 64, ' ') += '\n';
  Check{"encode_npy"}(dict.size() <= UINT16_MAX, "a rank of {} is too high", tensor.rank());

  std::string out(kNpyMagic);
  out += {1, 0, static_cast<char>(dict.size() & 0xFF), static_cast<char>(dict.size() >> 8)};
  out += dict;
  if (tensor.dtype() != DType::String)
    return std::move(out.append(buffer_of(tensor)->data<char>(), type_of(tensor).bytes()));
  for (const std::string& text : tensor.data<std::string>()) out.append(text).append(width - text.size(), '\0');
  return out;
}

}  // namespace weft::io
