#include "core/text.h"

#include <gtest/gtest.h>

#include <cmath>

#include "core/half.h"
#include "core/utf8.h"

namespace weft {
namespace {

TEST(Text, ChangesOnlyAsciiLetters) {
  EXPECT_EQ(lower_case("@AZ[ É"), "@az[ É");
  EXPECT_EQ(upper_case("`az{ é"), "`AZ{ é");
}

TEST(Text, TrimsWholeCharacters) {
  EXPECT_EQ(trim(" \t a b\r\n"), "a b");
  EXPECT_EQ(trim(" \n "), "");
  // The last byte of "à" is also that of a no-break space.
  EXPECT_EQ(trim("\u00A0 \u00A0voilà \u00A0", " \u00A0"), "voilà");
}

TEST(Text, ReadsNumbersPastTheirRangeAsJavaScriptDoes) {
  float value = 1;
  EXPECT_TRUE(read_only_number("-1e39", value) && value == -INFINITY);
  EXPECT_TRUE(read_only_number("1e-60", value) && value == 0);
  for (const char* text : {"", " 1", "+1", "1,5", "0x1"}) EXPECT_FALSE(read_only_number(text, value)) << text;
  std::int32_t whole = 0;
  EXPECT_FALSE(read_only_number("2147483648", whole));
}

TEST(Utf8, PassesOverAsMuchAsCouldBeginACharacter) {
  const std::pair<std::string_view, std::size_t> cases[] = {
      {"\xF0\x9F\x98z", 3}, {"\xE2\x82", 2}, {"\xED\xA0\x80", 1}, {"\xC0\x80", 1}, {"\xF4\x90\x80\x80", 1}};
  for (const auto& [text, length] : cases) {
    std::string_view rest = text;
    EXPECT_FALSE(take_character(rest));
    EXPECT_EQ(text.size() - rest.size(), length);
  }
}

TEST(Utf8, ComposesEveryScriptAndKeepsOtherEncodings) {
  EXPECT_EQ(with_composed_accents("e\u0323\u0302 \u0438\u0306 \u304B\u3099"), "\u1EC7 \u0439 \u304C");
  EXPECT_EQ(with_composed_accents("caf\xE9"), "caf\xE9");
}

TEST(Half, EveryValueComesBack) {
  std::vector<std::uint16_t> halves(1 << 16);
  for (std::size_t i = 0; i < halves.size(); ++i) halves[i] = static_cast<std::uint16_t>(i);
  std::vector<float> floats(halves.size());
  widen_halves(halves.data(), halves.size(), floats.data());
  for (const std::uint16_t half : halves) {
    const bool is_nan = (half & 0x7FFF) > 0x7C00;
    ASSERT_TRUE(is_nan ? std::isnan(floats[half]) : to_half(floats[half]) == half) << half;
  }
  EXPECT_EQ(floats[1], 0x1p-24F);
  EXPECT_EQ(floats[0x7BFF], 65504);
}

}  // namespace
}  // namespace weft
