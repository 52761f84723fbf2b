weft_test(autodiff DEPENDS weft_autodiff)
