#include "backend/webgl/shader_cache.h"

#include "backend/webgl/glsl/printer.h"

namespace weft::webgl {

FragmentShader::FragmentShader(Device& device, ShaderId id, std::string_view kernel) : device_(device), id_(id) {
  device.create_shader(id, glsl_of(kernel));
}

std::shared_ptr<const FragmentShader> ShaderCache::find(std::string kernel) {
  constexpr std::size_t kMostIdleShaders = 1024;
  if (const auto found = shaders_.find(kernel); found != shaders_.end()) return found->second;
  if (shaders_.size() >= used_ + kMostIdleShaders) {
    std::erase_if(shaders_, [](const auto& entry) { return entry.second.use_count() == 1; });
    used_ = shaders_.size();
  }
  auto shader = std::make_shared<const FragmentShader>(device_, next_id_++, kernel);
  shaders_.emplace(std::move(kernel), shader);
  return shader;
}

}  // namespace weft::webgl
