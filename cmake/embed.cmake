# Run as a script: writes OUTPUT, a C++ file that holds each of FILES under the name "gcnkit/NAME".

set(rows "")
foreach(file IN LISTS FILES)
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  cmake_path(GET file FILENAME name)
  string(APPEND rows "      {\"gcnkit/${name}\", \"${bytes}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"asm/assembler/text/source.hpp\"

std::span<const gcnkit::as::EmbeddedFile> gcnkit::as::embedded_files() {
  static const std::vector<EmbeddedFile> files{
${rows}  };
  return files;
}
")
