# Run as a script: writes OUTPUT, a C++ file that defines SYMBOL as the contents of FILE.

file(READ ${FILE} bytes HEX)
file(SIZE ${FILE} size)
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
file(WRITE ${OUTPUT} "#include <string_view>

extern const std::string_view ${SYMBOL};
const std::string_view ${SYMBOL}{\"${bytes}\", ${size}};
")
