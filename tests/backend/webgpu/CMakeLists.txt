weft_test(webgpu DEPENDS weft_backend_webgpu weft_ops)
