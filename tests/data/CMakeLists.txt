weft_test(data DEPENDS weft_data)
