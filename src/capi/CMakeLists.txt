get_property(libraries GLOBAL PROPERTY WEFT_LIBRARIES)
list(REMOVE_ITEM libraries weft_data weft_distributed)
weft_library(capi DEPENDS ${libraries})
