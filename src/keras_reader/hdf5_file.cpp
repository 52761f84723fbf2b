#include "keras_reader/hdf5_file.h"

#include <hdf5.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "keras_reader/hdf5_handle.h"
#include "keras_reader/zip.h"
#include "weft/limits.h"

namespace weft::keras_reader {
namespace {

/// Reading a string of variable length as this type gives its `HeapReference`, as it is stored.
hid_t heap_reference_type() {
  static const hid_t type = [] {
    const hid_t opaque = H5Tcreate(H5T_OPAQUE, sizeof(HeapReference));
    const Hdf5Handle text(H5Tcopy(H5T_C_S1), "a type");
    H5Tset_size(text, H5T_VARIABLE);
    const H5T_conv_t keep_bytes = [](hid_t from, hid_t to, H5T_cdata_t* step, std::size_t, std::size_t, std::size_t,
                                     void*, void*, hid_t) -> herr_t {
      return step->command != H5T_CONV_INIT || H5Tget_size(from) == H5Tget_size(to) ? 0 : -1;
    };
    H5Tregister(H5T_PERS_SOFT, "heap reference", text, opaque, keep_bytes);
    return opaque;
  }();
  return type;
}

struct DatasetCollector {
  std::vector<std::string> datasets;
  std::string problem;
  std::int64_t count = 0;

  // The library is C, so nothing may be thrown through it.
  static herr_t visit(hid_t root, const char* path, const H5L_info_t* link, void* state) noexcept {
    DatasetCollector& collector = *static_cast<DatasetCollector*>(state);
    try {
      require(link->type == H5L_TYPE_HARD, "{} is a link, which weft does not follow", path);
      require(std::count(path, path + std::strlen(path), '/') <= limits().nesting,
              "its groups nest deeper than limits().nesting");
      require(++collector.count <= limits().model_nodes, "it has more entries than limits().model_nodes");
      const Hdf5Handle object(H5Oopen(root, path, H5P_DEFAULT), path);
      if (H5Iget_type(object) == H5I_DATASET) collector.datasets.emplace_back(path);
      return 0;
    } catch (const std::exception& error) {
      collector.problem = error.what();
      return -1;
    }
  }
};

Shape dataset_shape(hid_t dataset, const std::string& path) {
  const Hdf5Handle space(H5Dget_space(dataset), path);
  std::vector<hsize_t> dims(hdf5_checked(H5Sget_simple_extent_ndims(space), path));
  hdf5_checked(H5Sget_simple_extent_dims(space, dims.data(), nullptr), path);
  Shape shape(dims);
  require(shape.elements() <= limits().tensor_bytes / 4, "{} has the shape {}, which exceeds limits().tensor_bytes",
          path, shape);
  return shape;
}

}  // namespace

Hdf5File::Hdf5File(std::string_view bytes) : file_bytes_(bytes.size()), heap_(bytes) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLset_loading_state(0);
  file_ = H5LTopen_file_image(const_cast<char*>(bytes.data()), bytes.size(),
                              H5LT_FILE_IMAGE_DONT_COPY | H5LT_FILE_IMAGE_DONT_RELEASE);
  require(file_ >= 0, "the HDF5 data, of {} bytes, is truncated or damaged", bytes.size());
  DatasetCollector collector;
  if (H5Lvisit(file_, H5_INDEX_NAME, H5_ITER_NATIVE, DatasetCollector::visit, &collector) < 0) {
    H5Fclose(file_);
    fail("{}", collector.problem.empty() ? "the HDF5 data is damaged: its groups cannot be listed" : collector.problem);
  }
  datasets_ = std::move(collector.datasets);
}

Hdf5File::~Hdf5File() { H5Fclose(file_); }

bool Hdf5File::has_group(const std::string& path) const { return H5Lexists(file_, path.c_str(), H5P_DEFAULT) > 0; }

std::vector<std::string> Hdf5File::strings(const std::string& group, const std::string& name) {
  if (hdf5_checked(H5Aexists_by_name(file_, group.c_str(), name.c_str(), H5P_DEFAULT), group) == 0) return {};
  const Hdf5Handle attribute(H5Aopen_by_name(file_, group.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT), name);
  const Hdf5Handle type(H5Aget_type(attribute), name);
  const Hdf5Handle space(H5Aget_space(attribute), name);
  const auto count = static_cast<std::size_t>(hdf5_checked(H5Sget_simple_extent_npoints(space), name));
  if (count == 0) return {};
  const std::size_t width = H5Tget_size(type);
  require(H5Tget_class(type) == H5T_STRING && width > 0 && count <= file_bytes_ / width, "the attribute {} is not text",
          name);
  std::vector<std::string> values;
  if (H5Tis_variable_str(type) > 0) {
    std::vector<HeapReference> references(count);
    hdf5_checked(H5Aread(attribute, heap_reference_type(), references.data()), name);
    for (const HeapReference& reference : references) values.emplace_back(heap_.text(reference));
  } else {
    std::string padded(count * width, '\0');
    hdf5_checked(H5Aread(attribute, type, padded.data()), name);
    for (std::size_t at = 0; at < padded.size(); at += width)
      values.emplace_back(&padded[at], strnlen(&padded[at], width));
  }
  return values;
}

std::optional<Hdf5Place> Hdf5File::find(const std::string& path) {
  constexpr hsize_t kFewestBytes = 32 << 10;
  const Hdf5Handle dataset(H5Dopen2(file_, path.c_str(), H5P_DEFAULT), path);
  const Hdf5Handle type(H5Dget_type(dataset), path);
  const haddr_t start = H5Dget_offset(dataset);
  const hsize_t bytes = H5Dget_storage_size(dataset);
  if (H5Tequal(type, H5T_NATIVE_FLOAT) <= 0 || bytes < kFewestBytes || start > file_bytes_ ||
      bytes > file_bytes_ - start)
    return std::nullopt;
  const Shape shape = dataset_shape(dataset, path);
  // Datasets do not overlap, so together they fit in the file.
  if (static_cast<hsize_t>(shape.elements()) * sizeof(float) != bytes || bytes_read_ + bytes > file_bytes_)
    return std::nullopt;
  bytes_read_ += bytes;
  return Hdf5Place{shape, start};
}

Hdf5Array Hdf5File::read(const std::string& path) {
  const Hdf5Handle dataset(H5Dopen2(file_, path.c_str(), H5P_DEFAULT), path);
  const Hdf5Handle type(H5Dget_type(dataset), path);
  const Hdf5Handle layout(H5Dget_create_plist(dataset), path);
  require(H5Pget_external_count(layout) == 0 && H5Pget_layout(layout) != H5D_VIRTUAL, "{} is kept outside the file",
          path);
  const Shape shape = dataset_shape(dataset, path);
  const std::int64_t count = shape.elements();
  // Datasets do not overlap, so together they fit in the file.
  const std::size_t stored = std::min<std::size_t>(H5Dget_storage_size(dataset), file_bytes_ + 1);
  bytes_read_ += stored;
  const std::size_t room = H5Pget_nfilters(layout) > 0 ? stored * kBestCompression : stored;
  require(bytes_read_ <= file_bytes_ &&
              static_cast<std::size_t>(count) <= room / std::max<std::size_t>(H5Tget_size(type), 1),
          "{} has the shape {}, but the file does not hold that many values", path, shape);

  if (count == 0) return {shape};
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_FLOAT && H5Tget_size(type) == sizeof(double)) {
    std::vector<double> doubles(count);
    hdf5_checked(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, doubles.data()), path);
    return {shape, {}, std::move(doubles)};
  }
  std::vector<float> values(count);
  if (kind == H5T_OPAQUE && H5Tget_size(type) == 2) {  // How Keras stores bfloat16.
    std::vector<std::uint16_t> upper_halves(count);
    hdf5_checked(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, upper_halves.data()), path);
    for (std::int64_t i = 0; i < count; ++i) values[i] = std::bit_cast<float>(std::uint32_t{upper_halves[i]} << 16);
  } else {
    require(kind == H5T_FLOAT || kind == H5T_INTEGER, "{} does not hold numbers", path);
    hdf5_checked(H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()), path);
  }
  return {shape, std::move(values)};
}

}  // namespace weft::keras_reader
