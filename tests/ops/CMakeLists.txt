weft_test(ops DEPENDS weft_ops)
