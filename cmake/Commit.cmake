# cmake -DSOURCE=checkout -DOUTPUT=file.c -P Commit.cmake: the commit as a C string, rewritten only
# when it changes.
execute_process(COMMAND git -C ${SOURCE} describe --always --dirty
    OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
    set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "const char bench_commit[] = \"${commit}\";\n")
