#include "backend/cpu/quantized/strip_product.h"

#include <cstring>

#include "backend/cpu/simd/simd_target.h"
#include "core/weight_store.h"

namespace weft::cpu {
namespace {

/// Calls `visit(position in the matrix, position in the strips)` for each code. Both count codes.
template <int kBits, class Visit>
void for_each_code(const StripPacker& packer, const Visit& visit) {
  constexpr Index kInWord = 32 / kBits;
  const Strips& layout = packer.layout;
  const Index lanes = packer.lanes, depth = packer.depth;
  const Index depth_step = packer.transposed ? 1 : layout.columns, column_step = packer.transposed ? depth : 1;
  for (Index first = 0; first < layout.columns; first += lanes) {
    const Index count = std::min(lanes, layout.columns - first);
    for (Index block = 0, k = 0; block < layout.blocks; ++block) {
      const Index start = packer.header_of(first, block) + layout.header_vectors * lanes;
      for (Index step = 0; step < layout.block_words * kInWord && k < depth; ++step, ++k) {
        const Index from = k * depth_step + first * column_step;
        const Index to = (start + step / kInWord * lanes) * kInWord + step % kInWord * (kBits == 16 ? lanes : 1);
        for (Index lane = 0; lane < count; ++lane)
          visit(from + lane * column_step, to + lane * (kBits == 16 ? 1 : kInWord));
      }
    }
  }
}

/// Whether each column's codes are contiguous and fill whole words, so that words can be moved instead of single codes.
bool moves_words(const StripPacker& packer) {
  return packer.transposed && packer.layout.bits == 4 && packer.depth % 8 == 0;
}

/// `to` must be zeroed first, since 4-bit codes are ORed into it.
template <bool kPacks>
void move_codes(const StripPacker& packer, const void* from, void* to, std::uint8_t change) {
  const auto each = [&]<int kBits>(const StripPacker& units, const auto& move) {
    for_each_code<kBits>(units,
                         [&](Index plain, Index packed) { move(kPacks ? plain : packed, kPacks ? packed : plain); });
  };
  const auto* in = static_cast<const std::uint8_t*>(from);
  auto* out = static_cast<std::uint8_t*>(to);
  if (moves_words(packer)) {
    StripPacker words = packer;
    words.depth /= 8;
    each.template operator()<32>(words, [=](Index i, Index j) { std::memcpy(out + 4 * j, in + 4 * i, 4); });
  } else if (packer.layout.bits == 4) {
    each.template operator()<4>(
        packer, [=](Index i, Index j) { out[j / 2] |= (in[i / 2] >> (i % 2 * 4) & 15) << (j % 2 * 4); });
  } else if (packer.layout.bits == 8) {
    each.template operator()<8>(packer, [=](Index i, Index j) { out[j] = in[i] + change; });
  } else {
    each.template operator()<16>(packer, [=](Index i, Index j) { std::memcpy(out + 2 * j, in + 2 * i, 2); });
  }
}

}  // namespace

StripPacker::StripPacker(DType dtype, int bits, Index steps, Index columns, bool is_transposed, Index block,
                         int header_vectors)
    : lanes(simd_table<GemmKernels>().lanes),
      depth(steps),
      transposed(is_transposed),
      flip(dtype == DType::Int8 ? 0x80 : 0),
      layout{nullptr, bits,   header_vectors, ceil_div(std::min(block, steps), 32 / bits), ceil_div(steps, block),
             0,       columns} {
  layout.stride = layout.blocks * (header_vectors + layout.block_words) * lanes;
}

Fingerprint StripPacker::key() const {
  return layout_of("strips",
                   {depth, transposed, flip, layout.bits, layout.header_vectors, layout.block_words, layout.columns});
}

void StripPacker::pack(const void* codes, std::uint8_t offset, std::int32_t* strips) const {
  std::memset(strips, 0, bytes());
  move_codes<true>(*this, codes, strips, flip - offset);
}

void StripPacker::unpack(const std::int32_t* strips, std::uint8_t offset, void* codes) const {
  std::memset(codes, 0, depth * layout.columns * layout.bits / 8);
  move_codes<false>(*this, strips, codes, offset - flip);
}

StripProduct::StripProduct(const KernelSpec& spec, const StripPacker& packer)
    : packer_(packer), rows_(spec.anchor().type.elements() / packer.layout.columns), stage_(spec, true) {
  constexpr Index kMostRows = 192, kTasksPerThread = 4;
  const Index groups = ceil_div(packer.strip_count(), strip_group(rows_));
  const Index team =
      useful_threads(static_cast<double>(rows_ + 3) * static_cast<double>(packer.depth * packer.layout.columns) / 2,
                     spec.options.threads);
  const Index tasks = team == 1 ? 1 : kTasksPerThread * team;
  row_parts_ = std::min(ceil_div(rows_, kStripRowUnit), std::max(ceil_div(rows_, kMostRows), team / groups));
  column_parts_ = std::min(groups, ceil_div(tasks, row_parts_));
}

void StripProduct::take_weights(const KernelSpec& spec, std::initializer_list<int> operands, const Fingerprint& kind,
                                std::size_t extra_bytes, Pack pack, Unpack unpack) {
  const auto constant = [&](int operand) -> const BufferPtr& {
    return spec.graph()[spec.step.inputs[operand]].constant;
  };
  WeightLayout layout{packer_.key().add(kind), packer_.bytes() + extra_bytes};
  if (!spec.options.optimize ||
      !std::all_of(operands.begin(), operands.end(), [&](int operand) { return constant(operand) != nullptr; })) {
    packed_offset_ = traits.reserve_shared(layout.bytes);
    pack_each_run_ = std::move(pack);
    return;
  }
  const std::span others(operands.begin() + 1, operands.end());
  for (const int operand : others) layout.key.add(constant(operand)->fingerprint());
  layout.pack = [&](const void* codes, void* packed) {
    HostBytes held[4];
    const void* pointers[4] = {};
    pointers[*operands.begin()] = codes;
    for (const int operand : others) pointers[operand] = (held[operand] = constant(operand)->read_once()).data;
    pack(pointers, static_cast<std::int32_t*>(packed));
  };
  layout.unpack = std::move(unpack);
  traits.prepared_weights = {pack_weights(*constant(*operands.begin()), layout)};
  traits.absorbed_inputs = operands;
  packed_ = traits.prepared_weights[0]->data<std::int32_t>();
}

Strips StripProduct::strips_for(const KernelCall& call) const {
  Strips strips = packer_.layout;
  strips.data = packed_;
  if (packed_ != nullptr) return strips;
  auto* const packed = reinterpret_cast<std::int32_t*>(call.shared_scratch + packed_offset_);
  pack_each_run_(call.inputs, packed);
  strips.data = packed;
  return strips;
}

}  // namespace weft::cpu
