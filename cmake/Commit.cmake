# cmake -DSOURCE=checkout -DOUTPUT=file [-DPLAIN=ON] -P Commit.cmake: the commit as a C string, or as
# a plain line, rewritten only when it changes.
execute_process(COMMAND git -C ${SOURCE} describe --always --dirty
    OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
    set(commit unknown)
endif()
if(NOT PLAIN)
    set(commit "const char bench_commit[] = \"${commit}\";")
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "${commit}\n")
