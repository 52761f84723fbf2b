// The names of layers, weights and options.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::layer_impl {

/// Lower case, without underscores, so that snake_case and camelCase compare equal.
std::string name_key(std::string_view name);
std::string snake_case(std::string_view class_name);

/// Such as "dense_3", and not the name of any layer of the class made so far.
std::string unique_name(std::string_view class_name);
/// Keeps `unique_name` from giving this name.
void reserve_name(std::string_view class_name, std::string_view name);

/// The parts between any of the separators. There is at least one.
std::vector<std::string_view> split_name(std::string_view name, std::string_view separators = "/");
/// For messages. A long list is cut short.
std::string join_names(const std::vector<std::string>& names, std::string_view separator = ", ");

}  // namespace weft::layer_impl
