weft_test(engine DEPENDS weft_ops)
