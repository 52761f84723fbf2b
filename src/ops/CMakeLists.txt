weft_library(ops DEPENDS weft_engine)

# PCRE2 rather than RE2, whose static library on Debian cannot go into a shared one such as the Node addon.
weft_uses_headers(weft_ops farmhash.h pcre2.h)
weft_links_static(weft_ops farmhash pcre2-8)
