weft_test(train DEPENDS weft_train)
