weft_test(core)
