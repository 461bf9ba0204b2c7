# cmake -DINPUT=file -DOUTPUT=file.c -DNAME=symbol -P Embed.cmake: a file's bytes as a C array.
file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT}
    "#include <stddef.h>\n"
    "_Alignas(8) const unsigned char ${NAME}[] = {\n${bytes}};\n"
    "const size_t ${NAME}_bytes = sizeof ${NAME};\n")
