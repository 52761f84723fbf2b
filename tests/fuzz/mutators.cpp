// libFuzzer's hooks. They change one file of a sample, in the way that suits its format.
#include "fuzz/mutators.h"

#include <algorithm>

#include "support/samples.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace weft::test {
namespace {

std::string_view text_at(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

std::string mutate_file(std::string_view file, std::string_view donor, Random& random) {
  if (random() % 8 == 0) return mutate_bytes(file);
  if (auto changed = mutate_json(file, donor, random)) return *changed;
  if (auto changed = mutate_protobuf(file, donor, random)) return *changed;
  // Binary formats hold offsets, which only a change in place leaves valid.
  if (file.size() < 8 || random() % 4 > (file.find('\0') == std::string_view::npos ? 0 : 1)) return mutate_bytes(file);
  const std::int64_t value = telling_integer(random);
  const std::size_t width = 1 << random() % 4, at = random() % (file.size() / width) * width;
  return std::string(file).replace(at, width, reinterpret_cast<const char*>(&value), width);
}

std::size_t mutate_sample(std::string_view sample, std::string_view donor, std::uint8_t* out, std::size_t most,
                          unsigned seed) {
  Random random(seed);
  const std::vector<std::string_view> files = files_of_sample(sample), donors = files_of_sample(donor);
  const std::size_t chosen = random() % 2 == 0 ? 0 : random() % files.size();
  std::string changed(sample);
  changed.replace(files[chosen].data() - sample.data(), files[chosen].size(),
                  mutate_file(files[chosen], chosen < donors.size() ? donors[chosen] : "", random));
  return changed.copy(reinterpret_cast<char*>(out), most);
}

}  // namespace

std::string mutate_bytes(std::string_view bytes) {
  std::string changed(bytes);
  changed.resize(bytes.size() + 32);
  changed.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(changed.data()), bytes.size(), changed.size()));
  return changed;
}

std::int64_t telling_integer(Random& random) {
  constexpr std::int64_t kEdges[] = {0,     -1,      16,        17,        33,        64,        100,       1000,
                                     65536, 1 << 30, INT32_MAX, INT32_MIN, 1LL << 32, 1LL << 62, INT64_MAX, INT64_MIN};
  return random() % 2 == 0 ? static_cast<int>(random() % 12) - 3 : kEdges[random() % std::size(kEdges)];
}

}  // namespace weft::test

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  return weft::test::mutate_sample(weft::test::text_at(data, size), "", data, most, seed);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* data, std::size_t size, const std::uint8_t* donor,
                                                 std::size_t donor_size, std::uint8_t* out, std::size_t most,
                                                 unsigned seed) {
  using weft::test::text_at;
  return weft::test::mutate_sample(text_at(data, size), text_at(donor, donor_size), out, most, seed);
}
