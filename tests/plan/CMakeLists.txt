weft_test(plan DEPENDS weft_ops)
