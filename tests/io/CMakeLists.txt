weft_test(io DEPENDS weft_layers)
# The tests of saving look at the disk before each of these calls, and make them fail.
target_link_options(io_test PRIVATE -Wl,--wrap=write,--wrap=fsync,--wrap=rename,--wrap=link,--wrap=unlink)
