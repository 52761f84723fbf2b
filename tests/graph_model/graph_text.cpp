#include "graph_model/graph_text.h"

#include <sstream>

#include "graph_model/format/base64.h"

#include "support/model_sample.h"

namespace weft::test {
namespace {

std::vector<std::string> words_of(std::string list) {
  std::replace(list.begin(), list.end(), ',', ' ');
  std::istringstream stream(list);
  return {std::istream_iterator<std::string>(stream), std::istream_iterator<std::string>()};
}

std::string between(const std::string& text, char open, char close) {
  const std::size_t start = text.find(open) + 1;
  return text.substr(start, text.find(close, start) - start);
}

Json::Member typed_value(const Json& value) {
  if (value.is_bool()) return {"b", value};
  if (value.is_integer()) return {"i", std::to_string(value.as_int())};
  if (value.is_number()) return {"f", value};
  const std::string& text = value.as_string();
  if (text.starts_with("DT_")) return {"type", text};
  if (text.starts_with('@')) return {"func", Json::object({{"name", text.substr(1)}})};
  if (!text.starts_with('<')) return {"s", tf::encode_base64(text)};
  Json sizes = Json::array();
  for (const std::string& size : words_of(between(text, '<', '>'))) sizes.push_back(Json::object({{"size", size}}));
  return {"shape", Json::object({{"dim", sizes}})};
}

Json attribute(const Json& value) {
  if (!value.is_array()) return Json::object({typed_value(value)});
  std::string field = "i";
  Json items = Json::array();
  for (const Json& item : value.items()) {
    auto [name, typed] = typed_value(item);
    field = name;
    items.push_back(typed);
  }
  return Json::object({{"list", Json::object({{field, items}})}});
}

Json node_from(const std::string& line, std::vector<io::Weight>& weights) {
  const std::string name = words_of(line)[0];
  const std::string rest = line.substr(line.find('=') + 2);
  if (std::isupper(rest[0]) == 0 && rest[0] != '_') {
    weights.push_back({name, literal(rest)});
    const Json value = Json::parse(R"({"value": {"tensor": {"dtype": "DT_FLOAT"}}})");
    return Json::object({{"name", name}, {"op", "Const"}, {"attr", value}});
  }
  Json attributes = Json::object();
  if (const std::size_t brace = rest.find('{'); brace != std::string::npos) {
    const Json plain = Json::parse(rest.substr(brace));
    for (const auto& [key, value] : plain.members()) attributes.set(key, attribute(value));
  }
  return Json::object({{"name", name},
                       {"op", rest.substr(0, rest.find('('))},
                       {"input", Json::strings(words_of(between(rest, '(', ')')))},
                       {"attr", attributes}});
}

Json parameters_named(const std::vector<std::string>& names) {
  Json list = Json::array();
  for (const std::string& name : names) list.push_back(Json::object({{"name", name}}));
  return list;
}

Json function_from(const std::string& heading, Json nodes, const std::vector<std::string>& outputs) {
  std::vector<std::string> results;
  Json sources = Json::object();
  for (const std::string& output : outputs) {
    results.push_back("result" + std::to_string(results.size()));
    sources.set(results.back(), output);
  }
  const Json signature = Json::object({{"name", between(heading, ' ', '(')},
                                       {"inputArg", parameters_named(words_of(between(heading, '(', ')')))},
                                       {"outputArg", parameters_named(results)}});
  return Json::object({{"signature", signature}, {"nodeDef", std::move(nodes)}, {"ret", sources}});
}

}  // namespace

io::ModelArtifacts graph_artifacts(std::string_view text) {
  io::ModelArtifacts artifacts{.format = "graph-model"};
  Json nodes = Json::array(), body = Json::array(), functions = Json::array();
  std::string heading;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (line.starts_with("def ")) {
      heading = line;
    } else if (line.starts_with("return ")) {
      functions.push_back(function_from(heading, std::exchange(body, Json::array()), words_of(line.substr(7))));
      heading.clear();
    } else {
      (heading.empty() ? nodes : body).push_back(node_from(line, artifacts.weights));
    }
  }
  artifacts.topology = Json::object(
      {{"library", Json::object({{"function", functions}})}, {"versions", Json::object({{"producer", 1000}})}});
  artifacts.topology.set("node", std::move(nodes));
  keep_model_sample(artifacts);
  return artifacts;
}

}  // namespace weft::test
