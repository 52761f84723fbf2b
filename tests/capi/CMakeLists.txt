weft_test(capi DEPENDS weft_capi)
