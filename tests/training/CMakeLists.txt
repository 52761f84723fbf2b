weft_test(training DEPENDS weft_layers)
