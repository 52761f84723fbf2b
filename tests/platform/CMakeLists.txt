weft_test(platform)
