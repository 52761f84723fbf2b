weft_test(converter DEPENDS weft_converter)
