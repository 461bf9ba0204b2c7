# The oldest and the newest compilers, and a Debian that has nothing but our packages.
foreach(name gcc-11 clang-13 newest-gcc newest-clang)
    parallel_script(toolchains ${name} compiler.sh ${name})
endforeach()
script(toolchains bare_root bare_root.sh)
