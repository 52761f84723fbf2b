// For a module that has another program read Keras files. With this, the linker leaves HDF5 out of it.
namespace weft::keras_reader {

void link_into_program() {}
void link_writer_into_program() {}

}  // namespace weft::keras_reader
