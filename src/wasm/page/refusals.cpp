// What loaders refer to, and a page's modules leave out: files, HTTP and the image codecs.
#include "capi/table.h"
#include "core/check.h"
#include "io/file.h"
#include "io/http_transport.h"
#include "io/image/image_format.h"
#include "weft/image_io.h"

namespace weft {
namespace {

[[noreturn]] void refuse_files() { fail("in a page, weft's engine has no files"); }

[[noreturn]] void refuse_codecs() { fail("in a page, weft has no image codecs; decode with tf.browser.fromPixels"); }

}  // namespace

capi::Rows capi::file_services() { return {}; }

platform::FileStatus platform::file_status(const std::string&) { refuse_files(); }
platform::FileStatus platform::link_status(const std::string&) { refuse_files(); }
std::optional<std::string> platform::real_path(const std::string&) { refuse_files(); }
std::error_code platform::list_folder(const std::string&, std::vector<std::string>&) { refuse_files(); }
std::error_code platform::File::open(const std::string&, Mode, unsigned) { refuse_files(); }
std::error_code platform::File::status(FileStatus&) const { refuse_files(); }
std::error_code platform::File::read(void*, std::size_t&, std::optional<std::uint64_t>) const { refuse_files(); }
std::error_code platform::File::close() { return {}; }

io::HttpUrl io::parse_http_url(std::string_view, std::string_view) { refuse_files(); }
io::HttpTransport::HttpTransport() { refuse_files(); }
io::HttpTransport::~HttpTransport() = default;
io::HttpResponse io::HttpTransport::send(const HttpRequest&, const HttpOptions&, const Progress&) { refuse_files(); }

std::optional<io::ImageFormat> io::image_format(std::string_view) { refuse_codecs(); }
Tensor io::decode_image(std::string_view, const DecodeImageOptions&, std::string_view) { refuse_codecs(); }

}  // namespace weft
