weft_library(train DEPENDS weft_autodiff weft_data weft_io)
