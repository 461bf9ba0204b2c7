# What holds for the project as a whole: its formats, headers, layers, manual and packages.
suite(unit formats)
if(TARGET hotpath::diag)
    suite(unit formats_diag LINK hotpath::diag PkgConfig::HOTPATH_DEP_DIAG)
endif()
script(aarch64 cross aarch64/cross.sh)

if(TARGET trading)
    foreach(name diagnostics docs headers layers minimal)
        script(programs ${name} ${name}.sh)
    endforeach()
    add_subdirectory(frozen)
    add_subdirectory(install)
endif()
