#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "backend/webgl/device.h"

namespace weft::webgl {

/// A fragment shader on the device, for as long as this lives.
class FragmentShader {
 public:
  FragmentShader(Device& device, ShaderId id, std::string_view kernel);
  FragmentShader(const FragmentShader&) = delete;
  FragmentShader& operator=(const FragmentShader&) = delete;
  ~FragmentShader() { device_.destroy_shader(id_); }

  ShaderId id() const { return id_; }

 private:
  Device& device_;
  ShaderId id_;
};

/// Prints and compiles each kernel once, for all plans.
class ShaderCache {
 public:
  explicit ShaderCache(Device& device) : device_(device) {}

  std::shared_ptr<const FragmentShader> find(std::string kernel);

 private:
  Device& device_;
  std::unordered_map<std::string, std::shared_ptr<const FragmentShader>> shaders_;
  std::size_t used_ = 0;
  ShaderId next_id_ = 1;
};

}  // namespace weft::webgl
