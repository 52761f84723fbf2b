#include "graph_model/ops/re2_replacer.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "core/check.h"
#include "core/utf8.h"

namespace weft::tf {
namespace {

bool is_ascii_alphanumeric(char c) {
  return (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
}

constexpr std::string_view kTextStart = R"((?<![\s\S]))", kTextEnd = R"((?![\s\S]))";
/// RE2's white space is ASCII, less the vertical tab.
constexpr std::string_view kSpaces = R"(\t\n\f\r )", kNotSpaces = "\\x00-\\x08\\x0b\\x0e-\\x1f\\x21-\U0010ffff";

constexpr std::pair<std::string_view, std::string_view> kNamedClasses[] = {
    {"[:alnum:]", "0-9A-Za-z"},        {"[:alpha:]", "A-Za-z"},
    {"[:ascii:]", R"(\x00-\x7f)"},     {"[:blank:]", R"(\t )"},
    {"[:cntrl:]", R"(\x00-\x1f\x7f)"}, {"[:digit:]", "0-9"},
    {"[:graph:]", R"(\x21-\x7e)"},     {"[:lower:]", "a-z"},
    {"[:print:]", R"(\x20-\x7e)"},     {"[:punct:]", R"(\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e)"},
    {"[:space:]", R"(\t-\r )"},        {"[:upper:]", "A-Z"},
    {"[:word:]", "0-9A-Za-z_"},        {"[:xdigit:]", "0-9A-Fa-f"},
};

class PatternWriter {
 public:
  explicit PatternWriter(std::string_view pattern) : pattern_(pattern), rest_(pattern) {}

  std::string write(bool whole) {
    const std::size_t end_of_flags = rest_.find_first_not_of("ims", 2);
    if (rest_.starts_with("(?") && end_of_flags != std::string_view::npos && rest_[end_of_flags] == ')')
      copy(end_of_flags + 1);
    may_match_newline_ = out_.find('s') != std::string::npos;
    if (whole) out_.append(kTextStart).append("(?:");
    while (!rest_.empty()) write_item();
    if (whole) out_.append(")").append(kTextEnd);
    return std::move(out_);
  }

 private:
  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  /// Removes the mark too. Without one, this takes all the rest.
  std::string_view take_until(std::string_view mark) {
    const std::string_view text = rest_.substr(0, rest_.find(mark));
    rest_.remove_prefix(std::min(rest_.size(), text.size() + mark.size()));
    return text;
  }

  void copy(std::size_t bytes) {
    out_ += rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
  }

  void write_literal(char32_t code) {
    if (code >= 0x80 || is_ascii_alphanumeric(static_cast<char>(code))) return append_character(out_, code);
    out_ += fmt::format("\\x{:02x}", static_cast<unsigned>(code));
  }

  /// The length of a count such as "{2,5}" at the start of the rest, or 0.
  std::size_t count_length() const {
    const std::size_t end = rest_.find_first_not_of("0123456789,", 1);
    return end != std::string_view::npos && end > 1 && rest_[end] == '}' && rest_[1] != ',' ? end + 1 : 0;
  }

  void write_item() {
    const char c = rest_[0];
    if (take("[")) {
      write_class();
    } else if (take("\\Q")) {
      for (std::string_view text = take_until("\\E"); !text.empty();)
        write_literal(take_character(text).value_or(kReplacementCharacter));
    } else if (const bool start = take("\\A"); start || take("\\z")) {
      out_ += start ? kTextStart : kTextEnd;
    } else if (const bool spaces = take("\\s"); spaces || take("\\S")) {
      out_.append(spaces ? "[" : "[^").append(kSpaces).append("]");
    } else if (take("\\")) {
      write_escape();
    } else if (take("(?P<")) {
      take_until(">");
      out_ += '(';
    } else if (take("(?")) {
      const std::string_view flags = rest_.substr(0, rest_.find_first_not_of("imsU"));
      may_match_newline_ = may_match_newline_ || flags.find('s') != std::string_view::npos;
      out_ += "(?";
    } else if (c == '{' && count_length() > 0) {
      copy(count_length());
    } else if (take("{") || take("}") || take("]")) {
      write_literal(c);
    } else if (!may_match_newline_ && take(".")) {
      out_ += R"([^\n])";
    } else {
      copy(1);
    }
  }

  /// After the backslash. Returns whether it stands for a set of characters.
  bool write_escape() {
    if (rest_.empty()) fail("the pattern '{}' ends in a backslash", pattern_);
    const char c = rest_[0];
    if (take("p") || take("P")) {
      std::string_view name = rest_.substr(0, 1);
      rest_.remove_prefix(name.size());
      if (name == "{") name = take_until("}");
      const bool negated = (c == 'P') != name.starts_with('^');
      name.remove_prefix(name.starts_with('^') ? 1 : 0);
      const bool is_script = name.size() > 2 && name != "Any";
      out_ += fmt::format("\\{}{{{}{}}}", negated ? 'P' : 'p', is_script ? "sc=" : "", name);
      return true;
    }
    if (c == 'C') fail("in the pattern '{}', \\C is not supported", pattern_);
    if (take("x{")) {
      const std::string_view digits = take_until("}");
      std::uint32_t code = UINT32_MAX;
      std::from_chars(digits.data(), digits.data() + digits.size(), code, 16);
      if (!is_character(code)) fail("in the pattern '{}', \\x{{{}}} is not a character", pattern_, digits);
      write_literal(code);
    } else if (take("v") || take("a")) {
      write_literal(c == 'v' ? '\v' : '\a');
    } else if (is_ascii_alphanumeric(c)) {
      out_ += '\\';
      copy(1);
    } else {
      write_literal(take_character(rest_).value_or(kReplacementCharacter));
    }
    return std::string_view("dDwW").find(c) != std::string_view::npos;
  }

  /// Returns whether the member was a set of characters.
  bool write_member() {
    for (const auto& [name, members] : kNamedClasses) {
      if (!take(name)) continue;
      out_ += members;
      return true;
    }
    if (rest_.starts_with("[:^"))
      fail("in the pattern '{}', a negated class such as [:^alpha:] is not supported", pattern_);
    if (const bool spaces = take("\\s"); spaces || take("\\S")) {
      out_ += spaces ? kSpaces : kNotSpaces;
      return true;
    }
    if (take("\\")) return write_escape();
    write_literal(take_character(rest_).value_or(kReplacementCharacter));
    return false;
  }

  /// After the bracket. A hyphen makes a range only between two characters.
  void write_class() {
    out_ += take("^") ? "[^" : "[";
    do {
      if (rest_.empty()) fail("the pattern '{}' lacks a closing bracket", pattern_);
      if (write_member() || rest_.size() < 2 || rest_[0] != '-' || rest_[1] == ']') continue;
      copy(1);
      write_member();
    } while (!take("]"));
    out_ += ']';
  }

  std::string_view pattern_;
  std::string_view rest_;
  std::string out_;
  /// Whether a flag may have changed the meaning of a dot.
  bool may_match_newline_ = false;
};

/// Whether the text starts with a lead byte and as many further bytes as that calls for.
bool has_shape_of_character(std::string_view text) {
  const int length = std::countl_one(static_cast<unsigned char>(text[0]));
  return (length == 3 || length == 4) && std::ssize(text) >= length &&
         std::none_of(text.begin() + 1, text.begin() + length, starts_character);
}

}  // namespace

Re2Replacer::Re2Replacer(std::string_view op, std::string_view pattern, std::string_view rewrite, Scope scope)
    : pattern_(PatternWriter(pattern).write(scope == Scope::Whole)),
      replacer_({op}, pattern_, rewrite, scope == Scope::All, RegexDialect::Re2),
      matches_nothing_(scope != Scope::Whole &&
                       !RegexReplacer({op}, pattern_, "+", false, RegexDialect::Re2).apply("").empty()) {
  for (const std::string_view mark : {"[^", ".", "\\W", "\\D", "\\P", "\U0010ffff"}) {
    has_wide_class_ = has_wide_class_ || pattern_.find(mark) != std::string::npos;
  }
}

std::string Re2Replacer::apply(const std::string& text) const {
  for (std::string_view rest = text; !rest.empty() && (matches_nothing_ || has_wide_class_);) {
    const std::string_view here = rest;
    if (!take_character(rest) && (matches_nothing_ || has_shape_of_character(here))) {
      fail("this pattern needs valid UTF-8, and a text is malformed at byte {}", text.size() - here.size());
    }
  }
  return replacer_.apply(text);
}

}  // namespace weft::tf
