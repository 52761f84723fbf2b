get_property(libraries GLOBAL PROPERTY WEFT_LIBRARIES)
list(REMOVE_ITEM libraries weft_data weft_distributed)
weft_library(capi DEPENDS ${libraries})
# Its header is for the addon alone, so it is not among the public ones.
target_include_directories(weft_capi PUBLIC include)
