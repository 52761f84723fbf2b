weft_library(data DEPENDS weft_ops weft_io)
weft_uses_headers(weft_data csv.h)
weft_links_codecs(weft_data csv)
