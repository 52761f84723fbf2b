weft_library(ops DEPENDS weft_engine)

find_path(WEFT_FARMHASH_INCLUDE_DIR farmhash.h REQUIRED)
find_path(WEFT_PCRE2_INCLUDE_DIR pcre2.h REQUIRED)
target_include_directories(weft_ops SYSTEM PRIVATE ${WEFT_FARMHASH_INCLUDE_DIR} ${WEFT_PCRE2_INCLUDE_DIR})

# PCRE2 rather than RE2, whose static library on Debian cannot go into a shared one such as the Node addon.
find_library(WEFT_LIBRARY_farmhash NAMES libfarmhash.a farmhash REQUIRED)
find_library(WEFT_LIBRARY_pcre2 NAMES libpcre2-8.a pcre2-8 REQUIRED)
target_link_libraries(weft_ops PRIVATE ${WEFT_LIBRARY_farmhash} ${WEFT_LIBRARY_pcre2})
