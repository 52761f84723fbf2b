weft_test(webgl DEPENDS weft_backend_webgl weft_ops)
