#include "backend/webgl/webgl_backend.h"

#include <deque>

#include "backend/webgl/shader_cache.h"
#include "backend/webgl/slots.h"

namespace weft::webgl {
namespace {

class WebGlPlan final : public Plan {
 public:
  WebGlPlan(Device& device, std::shared_ptr<BufferPool> pool, ShaderCache& shaders, DrawList list)
      : device_(device), pool_(std::move(pool)), list_(std::move(list)), slots_(assign_textures(list_)) {
    for (Draw& draw : list_.draws) shaders_.push_back(shaders.find(std::move(draw.kernel)));
  }

  void run(std::span<const BufferPtr> inputs, std::span<BufferPtr> outputs, const RunContext& context) const override {
    context.throw_if_cancelled();
    std::vector<BufferPtr> values(graph().nodes.size());
    for (ValueId id = 0; id < graph().size(); ++id) values[id] = graph()[id].constant;
    for (std::size_t i = 0; i < inputs.size(); ++i) values[graph().inputs[i]] = inputs[i];
    if (arena_.empty() || device_.is_lost(arena_.front().id())) {
      arena_.clear();
      for (const Extent extent : slots_.extents) arena_.emplace_back(pool_, extent);
    }
    std::vector<std::uint32_t> words;
    for (std::size_t i = 0; i < shaders_.size(); ++i) encode(list_.draws[i], shaders_[i]->id(), values, words);
    if (!words.empty()) device_.draw(words);
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = values[list_.storage[graph().outputs[i]]];
  }

  std::vector<KernelInfo> kernels() const override {
    std::vector<KernelInfo> infos;
    for (const Draw& draw : list_.draws) infos.push_back(draw.info);
    return infos;
  }

  Footprint footprint() const override {
    Footprint footprint{.code = 3 * graph().bytes()};
    for (const Extent extent : slots_.extents) footprint.device += extent.bytes();
    return footprint;
  }

 private:
  const Graph& graph() const { return list_.graph; }

  BufferId texture_of(ValueId id, std::vector<BufferPtr>& values) const {
    if (slots_.of_value[id] != TextureSlots::kNone) return arena_[slots_.of_value[id]].id();
    const TensorType& type = graph()[id].type;
    if (values[id] == nullptr) values[id] = device_buffer(pool_, type.elements(), type.dtype);
    return upload(pool_, *values[id], type.dtype);
  }

  void encode(const Draw& draw, ShaderId shader, std::vector<BufferPtr>& values,
              std::vector<std::uint32_t>& words) const {
    const auto layers = static_cast<std::uint32_t>(draw.layout.layers);
    const auto length_of = [](const auto& list) { return static_cast<std::uint32_t>(list.size()); };
    words.insert(words.end(),
                 {shader, draw.layout.width(), draw.layout.height(), 2 * length_of(draw.targets) * layers});
    for (const ValueId id : draw.targets) {
      const BufferId texture = texture_of(id, values);
      for (std::uint32_t layer = 0; layer < layers; ++layer) words.insert(words.end(), {texture, layer});
    }
    words.push_back(length_of(draw.textures));
    for (const ValueId id : draw.textures) {
      const auto is_in_numbers = [&](const Draw::SmallInput& small) {
        return small.value == id && values[id]->on_host();
      };
      const bool needs_none = std::any_of(draw.small_inputs.begin(), draw.small_inputs.end(), is_in_numbers);
      words.push_back(needs_none ? 0 : texture_of(id, values));
    }
    words.push_back(length_of(draw.numbers));
    const std::size_t numbers = words.size();
    words.insert(words.end(), draw.numbers.begin(), draw.numbers.end());
    for (const auto& [id, at] : draw.small_inputs) {
      if (!values[id]->on_host()) continue;
      words[numbers + at - 1] = 0;
      copy_as_words(*values[id], graph()[id].dtype(), &words[numbers + at]);
    }
  }

  Device& device_;
  std::shared_ptr<BufferPool> pool_;
  DrawList list_;
  TextureSlots slots_;
  /// One for each draw.
  std::vector<std::shared_ptr<const FragmentShader>> shaders_;
  /// All runs share one arena, since the device executes them in order.
  mutable std::deque<GpuMemory> arena_;
};

class WebGlBackend final : public WebBackend {
 public:
  explicit WebGlBackend(Device& device) : WebBackend(device), device_(device), shaders_(device) {}

  std::string_view name() const override { return "webgl"; }
  std::string description() const override { return "the WebGL context"; }
  Capabilities capabilities() const override { return {.awaits_reads = true}; }
  std::unique_ptr<Plan> compile(Graph graph, const PlanOptions& options) const override {
    return std::make_unique<WebGlPlan>(device_, pool(), shaders_,
                                       make_draw_list(std::move(graph), options, device_.limits));
  }

 private:
  Device& device_;
  mutable ShaderCache shaders_;
};

}  // namespace

std::unique_ptr<WebBackend> make_backend(Device& device) { return std::make_unique<WebGlBackend>(device); }

}  // namespace weft::webgl
